/* Commands and options of Linux's perf that bareperf lacks, and what to type in their place. */
#ifndef HOST_CLI_PERF_WORDS_H
#define HOST_CLI_PERF_WORDS_H

/* Each gives a few words for the end of a refusal, or nullptr if the word is not among them. */
const char *perf_command_advice(const char *name);

/* `spelling` has its dashes: "-D" or "--delay". */
const char *perf_option_advice(const char *command, const char *spelling);

#endif
