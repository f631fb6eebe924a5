/* Draws the dashboard with ncurses, and turns keys into choices. */
#include "host/top/screen.h"

/* Its wide-character half has a key_name() of its own. UTF-8 text needs none of it. */
#define NCURSES_WIDECHAR 0
#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>
#include <unistd.h>

#define HELP_LINE "q quit  s sort  / filter  z zero  e event  arrows scroll"
/* Shares from which a row stands out, as in perf. */
constexpr double HOT_SHARE = 0.05;
constexpr double WARM_SHARE = 0.005;

enum {
    PAIR_HOT = 1,
    PAIR_WARM,
    ESCAPE = 033,
    DELETE = 0177,
    ESCAPE_DELAY_MS = 25,
};

struct screen {
    struct dashboard *dashboard;
    struct dashboard_choice *choice;
    uint32_t event_count;
    FILE *keyboard;
    FILE *display;
    SCREEN *terminal;
    int kept;         /* a file of what was printed meanwhile */
    int saved_errors; /* standard error, if that is the terminal too; else -1 */
    int first_row;
    bool editing; /* keys go into the filter */
};

static void keep_output(struct screen *screen)
{
    fflush(stdout);
    screen->saved_errors = isatty(STDERR_FILENO) ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    dup2(screen->kept, STDOUT_FILENO);
    if (screen->saved_errors >= 0)
        dup2(screen->kept, STDERR_FILENO);
}

static void show_kept_output(const struct screen *screen)
{
    char bytes[BUFSIZ];
    ssize_t size;

    dup2(fileno(screen->display), STDOUT_FILENO);
    if (screen->saved_errors >= 0) {
        dup2(screen->saved_errors, STDERR_FILENO);
        close(screen->saved_errors);
    }
    for (off_t at = 0; (size = pread(screen->kept, bytes, sizeof bytes, at)) > 0; at += size)
        fwrite(bytes, 1, (size_t)size, stdout);
}

static void free_screen(struct screen *screen)
{
    g_clear_pointer(&screen->terminal, delscreen);
    g_clear_pointer(&screen->keyboard, fclose);
    g_clear_pointer(&screen->display, fclose);
    if (screen->kept >= 0)
        close(screen->kept);
    g_free(screen);
}

static void set_modes(void)
{
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    if (has_colors() && !g_getenv("NO_COLOR") && start_color() == OK &&
        use_default_colors() == OK) {
        init_pair(PAIR_HOT, COLOR_RED, -1);
        init_pair(PAIR_WARM, COLOR_GREEN, -1);
    }
}

struct screen *screen_open(struct dashboard *dashboard, struct dashboard_choice *choice,
                           uint32_t event_count)
{
    if (!isatty(STDOUT_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return nullptr;

    struct screen *screen = g_new(struct screen, 1);

    /* Standard input may be the measured program's. */
    *screen = (struct screen){
        .dashboard = dashboard,
        .choice = choice,
        .event_count = event_count,
        .keyboard = fopen("/dev/tty", "re"),
        .display = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w"),
        .kept = memfd_create("bareperf-console", MFD_CLOEXEC),
    };
    setlocale(LC_CTYPE, "");
    if (screen->keyboard && screen->display && screen->kept >= 0)
        screen->terminal = newterm(nullptr, screen->display, screen->keyboard);
    if (!screen->terminal) {
        free_screen(screen);
        return nullptr;
    }
    set_modes();
    keep_output(screen);
    return screen;
}

void screen_close(struct screen *screen)
{
    endwin();
    show_kept_output(screen);
    free_screen(screen);
}

/* Text that is too long runs on into the next line, so lines are drawn from the top down. */
static void draw_line(int y, const char *text, attr_t style)
{
    if (move(y, 0) == ERR)
        return;
    clrtobot();
    attrset(style);
    addstr(text);
    attrset(A_NORMAL);
}

static attr_t style_of(int line, double share)
{
    if (line == DASHBOARD_HEADING_LINES - 1)
        return A_REVERSE;
    if (share >= WARM_SHARE)
        return COLOR_PAIR(share >= HOT_SHARE ? PAIR_HOT : PAIR_WARM);
    return A_NORMAL;
}

static int page_size(void)
{
    return MAX(LINES - DASHBOARD_HEADING_LINES - 1, 1);
}

void screen_draw(struct screen *screen)
{
    g_autoptr(GArray) lines = dashboard_lines(screen->dashboard);
    const int hidden = (int)lines->len - DASHBOARD_HEADING_LINES - page_size();
    g_autofree char *prompt = g_strdup_printf("filter: %s_", screen->choice->filter->str);

    screen->first_row = MAX(MIN(screen->first_row, hidden), 0);
    for (int y = 0; y < LINES - 1; y++) {
        const guint index = y < DASHBOARD_HEADING_LINES ? y : y + screen->first_row;
        const struct dashboard_line line = index < lines->len
                                               ? g_array_index(lines, struct dashboard_line, index)
                                               : (struct dashboard_line){""};

        draw_line(y, line.text, style_of(y, line.share));
    }
    draw_line(LINES - 1, screen->editing ? prompt : HELP_LINE, A_BOLD);
    refresh();
}

static void edit_filter(struct screen *screen, int key)
{
    GString *filter = screen->choice->filter;

    if (key == ESCAPE)
        g_string_truncate(filter, 0);
    if (key == ESCAPE || key == '\n' || key == KEY_ENTER)
        screen->editing = false;
    else if ((key == KEY_BACKSPACE || key == DELETE || key == '\b') && filter->len > 0)
        g_string_truncate(filter, filter->len - 1);
    else if (key >= ' ' && key < DELETE)
        g_string_append_c(filter, (char)key);
}

static void obey(struct screen *screen, int key)
{
    struct dashboard_choice *choice = screen->choice;

    switch (key) {
    case 's':
        choice->order = (choice->order + 1) % (choice->keys.count + 1);
        break;
    case '/':
    case 'f':
        g_string_truncate(choice->filter, 0);
        screen->editing = true;
        break;
    case 'z':
        dashboard_zero(screen->dashboard);
        break;
    case 'e':
    case '\t':
        choice->event = (choice->event + 1) % screen->event_count;
        break;
    case KEY_UP:
    case KEY_DOWN:
        screen->first_row += key == KEY_DOWN ? 1 : -1;
        break;
    case KEY_PPAGE:
    case KEY_NPAGE:
        screen->first_row += key == KEY_NPAGE ? page_size() : -page_size();
        break;
    default:
        break;
    }
}

bool screen_serve_keys(struct screen *screen)
{
    for (int key; (key = getch()) != ERR;) {
        if (screen->editing)
            edit_filter(screen, key);
        else if (key == 'q')
            return false;
        else
            obey(screen, key);
        screen_draw(screen);
    }
    return true;
}
