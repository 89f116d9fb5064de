//! The host: what the report says of it, and how much memory it has free.

use serde::Serialize;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// Nothing here names the machine or its user. A part is `None` where the system does not tell.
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

/// Bytes that a program could take without swapping, or being killed in a container.
pub fn free_memory() -> Option<u64> {
    let system = system(RefreshKind::nothing())?;
    // A container's own figure for what is free counts the file cache as used.
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    [Some(system.available_memory()).filter(|&bytes| bytes > 0), in_container].into_iter().flatten().min()
}
