/* The kernel runs with interrupts off, and NMIs take no locks, so a lock need only spin. */
#ifndef KERNEL_OS_SPINLOCK_H
#define KERNEL_OS_SPINLOCK_H

struct spinlock {
    bool held;
};

static inline bool spin_try_lock(struct spinlock *lock)
{
    return !__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE);
}

static inline void spin_lock(struct spinlock *lock)
{
    while (!spin_try_lock(lock)) {
        /* In an emulator, PAUSE also gives the holder its turn. */
        while (__atomic_load_n(&lock->held, __ATOMIC_RELAXED))
            __builtin_ia32_pause();
    }
}

static inline void spin_unlock(struct spinlock *lock)
{
    __atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

/* Keeps the compiler from moving stores across it, for the sake of an NMI on this CPU. */
static inline void nmi_barrier(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#endif
