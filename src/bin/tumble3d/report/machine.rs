//! Describes the host, and measures its free memory.

use serde::Serialize;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// Nothing here identifies the machine or its user. A field is `None` if the system does not report it.
#[derive(Serialize)]
pub struct Machine {
    pub os: String,
    pub architecture: &'static str,
    pub cpu: Option<String>,
    pub threads: usize,
    pub memory_bytes: Option<u64>,
}

fn system(refresh: RefreshKind) -> Option<System> {
    System::new_with_specifics(refresh.with_memory(MemoryRefreshKind::nothing().with_ram())).ok()
}

pub fn describe(threads: usize) -> Machine {
    let system = system(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let cpu = system.as_ref().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim());
    Machine {
        os: System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into()),
        architecture: std::env::consts::ARCH,
        cpu: cpu.filter(|brand| !brand.is_empty()).map(String::from),
        threads,
        memory_bytes: system.as_ref().map(System::total_memory).filter(|&bytes| bytes > 0),
    }
}

/// The bytes that a program can allocate without swapping, or being killed by a container's limit.
pub fn free_memory() -> Option<u64> {
    let system = system(RefreshKind::nothing())?;
    // A container's own free-memory figure counts the file cache as used, so subtract the resident size instead.
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    [Some(system.available_memory()).filter(|&bytes| bytes > 0), in_container].into_iter().flatten().min()
}
