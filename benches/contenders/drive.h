/* The timing loops, which every recording contender shares, in C and in Rust. */
#ifndef DRIVE_H
#define DRIVE_H

/* The two attributes of a contender that has any. */
#define CLIENT "10.0.0.7"
#define BYTES 4096

/* Only `pairs` is required. */
struct contender {
    /* Starts and stops that many transactions. */
    void (*pairs)(int count);
    /* Called around each burst, and timed with it, for a tracer whose spans need a root. */
    void (*enter)(void);
    void (*leave)(void);
    /* Waits for the background work. Returns how many transactions arrived, if it counts them. */
    long long (*finish)(void);
};

/*
 * Carries out a plan, prints one line of figures, and returns the exit status.
 *
 * "bursts THREADS PAIRS" shares the pairs among threads, and pauses between bursts so that a
 * background writer can keep up. It prints what `finish` returned, and then picoseconds for each
 * pair: in the median burst, in all bursts, the 99.9th percentile, and the CPU of all threads.
 *
 * "steady SECONDS RATE" makes that many pairs a second, or with 0 as many as it can. It prints what
 * `finish` returned, the pairs, and the nanoseconds that they took.
 */
int drive(const struct contender *contender, const char *plan);

#endif
