/* The `wick` command, which uses the public API alone. */
#ifndef WICK_CLI_COMMAND_H
#define WICK_CLI_COMMAND_H

/* Does what the words after the program's name say, and returns the exit status. It takes over the
 * host's hooks, the default dtype and the locale, so the process should then end. */
int command_run(int count, char **words);

#endif
