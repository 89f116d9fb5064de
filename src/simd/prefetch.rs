//! Software prefetching. A pass reads a batch's fields out of order, which the CPU's own prefetcher follows badly.

/// The size of a cache line on x86-64, in bytes.
const LINE: usize = 64;

/// Fetches one of `parts` parts of whatever follows `now` in memory. In one burst, the requests would stall the pass.
#[inline(always)]
pub fn prefetch_next<T>(now: &T, part: usize, parts: usize) {
    let (next, lines) = (std::ptr::from_ref(now).wrapping_add(1).cast::<i8>(), size_of::<T>().div_ceil(LINE));
    for line in lines * part / parts..lines * (part + 1) / parts {
        prefetch(next.wrapping_add(LINE * line));
    }
}

/// Fetches the whole of a record.
#[inline(always)]
pub fn prefetch_all<T>(record: &T) {
    let start = std::ptr::from_ref(record).cast::<i8>();
    (0..=size_of::<T>().div_ceil(LINE)).for_each(|line| prefetch(start.wrapping_add(LINE * line)));
}

/// Fetches the cache line at an address, which need not be valid.
#[inline(always)]
fn prefetch(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, which reads nothing and cannot fault. Every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
