"""A readers-writer lock that lets a waiting writer in first, and waits without the GIL."""

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_rwlock_t:
        pass
    ctypedef struct pthread_rwlockattr_t:
        pass
    int PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP
    int pthread_rwlockattr_init(pthread_rwlockattr_t *attributes)
    int pthread_rwlockattr_setkind_np(pthread_rwlockattr_t *attributes, int kind)
    int pthread_rwlock_init(pthread_rwlock_t *lock, pthread_rwlockattr_t *attributes)
    int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
    int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
    int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
    int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
    int pthread_rwlock_unlock(pthread_rwlock_t *lock)


cdef class SharedLock:
    """`with lock:` reads; `acquire_alone` and `release` bracket a write. Not re-entrant."""

    cdef pthread_rwlock_t lock

    def __cinit__(self):
        cdef pthread_rwlockattr_t attributes
        pthread_rwlockattr_init(&attributes)
        pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP)
        pthread_rwlock_init(&self.lock, &attributes)

    def __enter__(self):
        if pthread_rwlock_tryrdlock(&self.lock):
            with nogil:
                pthread_rwlock_rdlock(&self.lock)

    def __exit__(self, kind, error, traceback):
        pthread_rwlock_unlock(&self.lock)

    def acquire_alone(self):
        if pthread_rwlock_trywrlock(&self.lock):
            with nogil:
                pthread_rwlock_wrlock(&self.lock)

    def release(self):
        pthread_rwlock_unlock(&self.lock)
