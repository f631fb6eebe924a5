/* sh: the reference kernel's shell. It runs programs, lists tasks and kills them. */
#include <bareperf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_LINE = 4096,
    MAX_NAME = 256,
    STATUS_NOT_FOUND = 127
};

struct builtin {
    const char *name;
    const char *usage;
    const char *summary;
    void (*run)(char **arguments);
};

static void list_programs(char **arguments)
{
    char name[MAX_NAME];

    for (size_t i = 0; bareperf_file_name(i, name, sizeof name) == 0; i++)
        puts(name);
}

static void list_tasks(char **arguments)
{
    struct bareperf_task task = {};

    puts("  PID   TID  PPID CPU STATE     TIME NAME");
    while (bareperf_next_task(task.tid, &task) == 0) {
        printf("%5d %5d %5d %3d %-5s %8.3f %s\n", (int)task.pid, (int)task.tid, (int)task.parent,
               (int)task.cpu, task.sleeping ? "sleep" : "run", (double)task.nanoseconds / 1e9,
               task.name);
    }
}

static void show_memory(char **arguments)
{
    printf("%ld of %ld pages free, %ld tasks\n", sysconf(_SC_AVPHYS_PAGES), sysconf(_SC_PHYS_PAGES),
           bareperf_task_count());
}

static void kill_processes(char **arguments)
{
    if (!*arguments)
        fputs("kill: which process? (ps lists them)\n", stderr);
    for (; *arguments; arguments++) {
        char *end;
        long pid = strtol(*arguments, &end, 10);

        /* A job goes with its children. */
        if (*end || pid <= 0 || pid > INT32_MAX ||
            (kill((pid_t)-pid, SIGKILL) < 0 && kill((pid_t)pid, SIGKILL) < 0))
            fprintf(stderr, "kill: no program has the id %s (ps lists them)\n", *arguments);
    }
}

static void report_end(const char *name, int status)
{
    if (WIFSIGNALED(status))
        printf("%s: %s\n", name, strsignal(WTERMSIG(status)));
    else
        printf("%s: exit %d\n", name, WEXITSTATUS(status));
}

static void reap_jobs(int flags)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, flags)) > 0) {
        char name[16];

        snprintf(name, sizeof name, "[%d]", (int)pid);
        report_end(name, status);
    }
}

static void await_jobs(char **arguments)
{
    reap_jobs(0);
}

static void pause_shell(char **arguments)
{
    double seconds = *arguments ? strtod(*arguments, nullptr) : 0;

    if (seconds > 0 && seconds <= 3600)
        usleep((useconds_t)(seconds * 1e6));
    else
        fputs("sleep: give a number of seconds, up to 3600\n", stderr);
}

static void leave(char **arguments)
{
    exit(EXIT_SUCCESS);
}

static void help(char **arguments);

static const struct builtin builtins[] = {
    {"ls", "", "list the programs", list_programs},
    {"ps", "", "list the tasks", list_tasks},
    {"kill", "PID...", "end processes", kill_processes},
    {"wait", "", "wait for the programs in the background", await_jobs},
    {"sleep", "SECONDS", "do nothing for a while", pause_shell},
    {"free", "", "count free pages and tasks", show_memory},
    {"help", "", "show this", help},
    {"exit", "", "power off", leave},
    {},
};

static void help(char **arguments)
{
    puts("PROGRAM [ARG...] [&]  run a program; with & in the background. Ctrl-C ends it");
    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        printf("%-5s %-15s %s\n", builtin->name, builtin->usage, builtin->summary);
}

static void run_program(char **words, bool background)
{
    pid_t pid = fork();
    int status;

    if (pid == 0) {
        bareperf_new_group(!background);
        execv(words[0], words);
        fprintf(stderr, "sh: %s: %s\n", words[0],
                errno == ENOENT ? "no such program (try ls or help)" : strerror(errno));
        _exit(STATUS_NOT_FOUND);
    }
    if (pid < 0)
        perror("sh: fork");
    else if (background)
        printf("[%d] %s\n", (int)pid, words[0]);
    else if (waitpid(pid, &status, 0) == pid && status && WEXITSTATUS(status) != STATUS_NOT_FOUND)
        report_end(words[0], status);
}

static void run_command(char *text, bool background)
{
    static char *words[MAX_LINE / 2 + 1];
    size_t count = 0;

    for (char *word; (word = strtok_r(text, " \t", &text));)
        words[count++] = word;
    words[count] = nullptr;
    if (count == 0)
        return;
    for (const struct builtin *builtin = builtins; builtin->name; builtin++) {
        if (strcmp(builtin->name, words[0]) == 0) {
            builtin->run(words + 1);
            return;
        }
    }
    run_program(words, background);
}

static void run_line(char *line)
{
    while (*line) {
        char *end = line + strcspn(line, "&;\n");
        char separator = *end;

        *end = '\0';
        run_command(line, separator == '&');
        line = separator ? end + 1 : end;
    }
}

int main(void)
{
    static char line[MAX_LINE];

    for (;;) {
        reap_jobs(WNOHANG);
        if (isatty(STDIN_FILENO)) {
            fputs("$ ", stdout);
            fflush(stdout);
        }
        if (!fgets(line, sizeof line, stdin))
            return EXIT_SUCCESS;
        run_line(line);
    }
}
