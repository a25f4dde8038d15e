/* Making generators, and the process-wide one. */
#include "tensor/generator.h"

#include <unistd.h>

#include "base/handle.h"
#include "base/platform.h"
#include "tensor/recorder.h"

const ObjectType generator_type = {.name = "a generator", .kind = HANDLE_GENERATOR};

Generator *generator_new(uint64_t seed)
{
    Generator *generator = object_new(&generator_type, sizeof *generator);
    recorder_object("makes a random generator");
    if (generator)
        generator->seed = seed;
    return generator;
}

Generator *generator_or_default(Generator *generator)
{
    static Generator process_wide;
    if (generator)
        return generator;
    if (!process_wide.object.type) {
        process_wide.object = (Object){.type = &generator_type, .references = 1};
        process_wide.seed = ((uint64_t)platform_nanoseconds() ^ (uint64_t)getpid() << 40) >> 1;
    }
    return &process_wide;
}
