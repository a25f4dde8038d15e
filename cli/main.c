/* The `wick` program. */
#include "command.h"

int main(int count, char **words)
{
    return command_run(count - 1, words + 1);
}
