/*
 * A job answers in a file in memory: with a baseline of its one benchmark if its status is 0, and
 * else with its error's message.
 */
#include "host/check/jobs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/check/baseline.h"
#include "host/check/measure.h"
#include "host/machine/interrupt.h"

enum {
    LOG_MAX = 16 * 1024, /* bytes, from its end */
    WAIT_MS = 50,
};

struct job {
    struct verdict *verdict;
    pid_t process;
    int answer;
    int log;
    bool told_to_end;
};

static int work(struct benchmark *benchmark, const struct job_plan *plan, const struct job *job)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(GTree) baseline = baseline_new();

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (plan->output == JOB_OUTPUT_KEPT)
        dup2(job->log, STDERR_FILENO);
    if (plan->output != JOB_OUTPUT_SHOWN)
        dup2(STDERR_FILENO, STDOUT_FILENO);

    struct figures *figures = benchmark_measure(benchmark, plan->twice, &error);

    if (figures)
        g_tree_insert(baseline, g_strdup(benchmark->name), figures);

    g_autofree char *answer = figures ? baseline_text(baseline) : g_strdup(error->message);

    fflush(stdout);
    dprintf(job->answer, "%s", answer);
    return figures ? STATUS_OK : (int)error_status(error);
}

static void start(GArray *jobs, struct benchmark *benchmark, struct verdict *verdict,
                  const struct job_plan *plan)
{
    struct job job = {verdict, -1, memfd_create("answer", MFD_CLOEXEC),
                      memfd_create("log", MFD_CLOEXEC)};

    fflush(nullptr);
    if (job.answer >= 0 && job.log >= 0)
        job.process = fork();
    if (job.process == 0)
        _exit(work(benchmark, plan, &job));
    if (job.process > 0) {
        g_array_append_val(jobs, job);
        return;
    }
    verdict_withhold(verdict,
                     g_error_new(BAREPERF_ERROR, STATUS_BAD_INPUT,
                                 "cannot start a process: %s (lower -j)", g_strerror(errno)));
    close(job.answer);
    close(job.log);
}

/* Closes the file. */
static char *take_text(int file, off_t most)
{
    const off_t size = MAX(lseek(file, 0, SEEK_END), 0);
    const off_t kept = MIN(size, most);
    char *text = g_malloc0(kept + 1);

    if (pread(file, text, kept, size - kept) != kept)
        *text = '\0';
    close(file);
    return text;
}

static struct figures *figures_of(const char *answer, const char *name, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    g_autoptr(GTree) baseline = baseline_parse(lines, "the answer of its job", error);
    g_autofree void *key = nullptr;
    void *figures = nullptr;

    if (baseline && g_tree_lookup_extended(baseline, name, &key, &figures))
        g_tree_steal(baseline, name);
    return figures;
}

static void finish(const struct job *job, int status)
{
    struct verdict *verdict = job->verdict;
    g_autofree char *answer = take_text(job->answer, G_MAXINT32);
    GError *error = nullptr;

    verdict->log = take_text(job->log, LOG_MAX);
    if (WIFSIGNALED(status))
        (void)lose_target(&error, "its job was ended: %s", g_strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != STATUS_OK)
        (void)fail_with(&error, WEXITSTATUS(status), "%s", answer);
    else
        verdict->now = figures_of(answer, verdict->name, &error);
    if (error)
        verdict_withhold(verdict, error);
}

static void reap(GArray *jobs)
{
    for (guint i = jobs->len; i-- > 0;) {
        struct job *job = &g_array_index(jobs, struct job, i);
        int status;

        if (waitpid(job->process, &status, WNOHANG) > 0) {
            finish(job, status);
            g_array_remove_index(jobs, i);
        } else if (interrupt_signal() && !job->told_to_end) {
            job->told_to_end = kill(job->process, SIGTERM) == 0;
        }
    }
}

/* A child's end is a signal that is held until it is waited for. Others are seen within the time.
 */
static void await_one(GArray *jobs)
{
    const struct timespec patience = {.tv_nsec = WAIT_MS * 1000000L};
    const guint running = jobs->len;
    sigset_t child;
    sigset_t earlier;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &earlier);
    for (reap(jobs); jobs->len == running; reap(jobs))
        sigtimedwait(&child, nullptr, &patience);
    sigprocmask(SIG_SETMASK, &earlier, nullptr);
}

void jobs_run(const GPtrArray *benchmarks, GPtrArray *verdicts, const struct job_plan *plan)
{
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct job));

    signal(SIGCHLD, SIG_DFL); /* were it ignored, no status could be had */
    interrupt_catch();
    for (guint i = 0; i < benchmarks->len; i++) {
        struct verdict *verdict = verdicts->pdata[i];

        if (jobs->len == plan->at_once)
            await_one(jobs);
        if (!verdict->error && !interrupt_signal())
            start(jobs, benchmarks->pdata[i], verdict, plan);
    }
    while (jobs->len > 0)
        await_one(jobs);
}
