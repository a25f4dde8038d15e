/* A user's program, whose own names are also internal names of wick. */
#include <string.h>

#include <wick/base.h>

double real;
int add, integer;

int main(void)
{
    return strcmp(wk_version(), WK_VERSION) != 0;
}
