//! How much more memory this process can have, and giving back what it is done with.

use std::path::Path;

/// What counts against a control group but is given up on demand. `file` and `cache` would not do: they include
/// shared memory and tmpfs, which stay.
const CACHE_V2: &[&str] = &["active_file", "inactive_file", "slab_reclaimable"];
const CACHE_V1: &[&str] = &["total_active_file", "total_inactive_file"];

/// Whether the allocator would give that much, which covers `ulimit` and the commit limit of any system.
/// The pages are never touched, so this costs no memory.
pub fn can_reserve(bytes: usize) -> bool {
    // An allocator takes address space for its threads in large steps.
    const SLACK: usize = 128 << 20;
    let mut probe = Vec::<u8>::new();
    let reserved = probe.try_reserve_exact(bytes.saturating_add(SLACK)).is_ok();
    // The compiler would otherwise drop the allocation, and assume that it worked.
    std::hint::black_box(probe);
    reserved
}

/// Returns freed memory to the system. glibc keeps small blocks for itself, and takes large ones anew on top of them.
pub fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's own locks, and touches nothing that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Linux grants any address space and kills the process when it is used, so there we ask what is really left:
/// on the machine, and in each control group that holds the process. `None` on other systems.
// sysinfo does not serve: it reads only the topmost group, and counts the page cache as used.
pub fn free() -> Option<usize> {
    free_by(&|path| std::fs::read_to_string(path).ok())
}

fn free_by(read: &dyn Fn(&Path) -> Option<String>) -> Option<usize> {
    let machine = read(Path::new("/proc/meminfo"))?;
    let mut free = (field(&machine, "MemAvailable:")? + field(&machine, "SwapFree:").unwrap_or(0)).saturating_mul(1024);
    for line in read(Path::new("/proc/self/cgroup")).unwrap_or_default().lines() {
        let (root, [limit, used], cache, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", ["memory.max", "memory.current"], CACHE_V2, group),
            [_, "memory", group] => {
                ("/sys/fs/cgroup/memory", ["memory.limit_in_bytes", "memory.usage_in_bytes"], CACHE_V1, group)
            }
            _ => continue,
        };
        let left = |group: &Path| {
            let file = |name| read(&Path::new(root).join(group).join(name));
            let number = |name| file(name)?.trim().parse::<usize>().ok();
            let (limit, used, counts) = (number(limit)?, number(used)?, file("memory.stat").unwrap_or_default());
            let cached = cache.iter().filter_map(|name| field(&counts, name)).sum();
            Some(limit.saturating_sub(used.saturating_sub(cached)))
        };
        free = Path::new(group.trim_start_matches('/')).ancestors().filter_map(left).fold(free, usize::min);
    }
    Some(free)
}

/// The number that follows the word `name`.
fn field(text: &str, name: &str) -> Option<usize> {
    text.split_whitespace().skip_while(|word| *word != name).nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free_with(files: &[(&str, &str)]) -> Option<usize> {
        let machine = [("/proc/meminfo", "MemTotal: 90 kB\nMemAvailable: 8 kB\nSwapFree: 2 kB\n")];
        free_by(&|path| files.iter().chain(&machine).find(|file| Path::new(file.0) == path).map(|file| file.1.into()))
    }

    #[test]
    fn the_tightest_of_the_machine_and_its_control_groups_counts() {
        assert_eq!(free_with(&[]), Some(10_240));
        let nested = [
            ("/proc/self/cgroup", "0::/pod/app\n"),
            ("/sys/fs/cgroup/pod/app/memory.max", "max\n"),
            ("/sys/fs/cgroup/pod/memory.max", "5000\n"),
            ("/sys/fs/cgroup/pod/memory.current", "4000\n"),
            ("/sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 3000\ninactive_file 2500\nactive_file 500\n"),
        ];
        assert_eq!(free_with(&nested), Some(4000));
        let first_version_in_a_container = [
            ("/proc/self/cgroup", "4:memory:/docker/abc\n1:cpu:/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n"),
            ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n"),
            ("/sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_rss 500\ntotal_inactive_file 400\n"),
        ];
        assert_eq!(free_with(&first_version_in_a_container), Some(2500));
    }

    #[test]
    fn shared_memory_is_not_free() {
        let group = [
            ("/proc/self/cgroup", "0::/\n"),
            ("/sys/fs/cgroup/memory.max", "5000\n"),
            ("/sys/fs/cgroup/memory.current", "4500\n"),
            ("/sys/fs/cgroup/memory.stat", "anon 1000\nfile 3500\nshmem 3000\ninactive_file 500\n"),
        ];
        assert_eq!(free_with(&group), Some(1000));
    }
}
