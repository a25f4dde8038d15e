/* A list of sources, from which each thread takes the next. */
#include "ahead.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/platform.h"
#include "cache.h"

enum { MOST_SOURCES = 256, MOST_THREADS = 8, STACK_BYTES = 8 << 20 };

static struct {
    uint64_t key;
    char *text;
} sources[MOST_SOURCES];
static int source_count;
static _Atomic int next_source;
static Binary (*translator)(const char *source);

void ahead_add(uint64_t key, const char *source)
{
    Binary cached = cache_read(key);
    char *text = !cached.data && source_count < MOST_SOURCES ? strdup(source) : NULL;
    if (text) {
        sources[source_count].key = key;
        sources[source_count++].text = text;
    }
    free(cached.data);
}

static void *translate_the_rest(void *unused UNUSED)
{
    for (int i; (i = next_source++) < source_count;) {
        Binary binary = translator(sources[i].text);
        if (binary.data)
            cache_write(sources[i].key, binary);
        free(binary.data);
        free(sources[i].text);
    }
    return NULL;
}

void ahead_compile(Binary (*translate)(const char *source))
{
    int64_t wanted = min_int(min_int(platform_processor_count(), MOST_THREADS), source_count) - 1;
    pthread_t helpers[MOST_THREADS];
    pthread_attr_t attributes;
    int count = 0;
    translator = translate;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        while (count < wanted &&
               pthread_create(&helpers[count], &attributes, translate_the_rest, NULL) == 0)
            count++;
        pthread_attr_destroy(&attributes);
    }
    translate_the_rest(NULL);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
    next_source = source_count = 0;
}
