//! How much more memory this process can have.

use std::path::Path;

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

/// Linux grants any address space and kills the process when it is used, so there we ask what is really left:
/// on the machine, and in each control group that holds the process. `None` on other systems.
pub fn free() -> Option<usize> {
    free_by(&|path| std::fs::read_to_string(path).ok())
}

fn free_by(read: &dyn Fn(&Path) -> Option<String>) -> Option<usize> {
    let machine = read(Path::new("/proc/meminfo"))?;
    let mut free = (field(&machine, "MemAvailable:")? + field(&machine, "SwapFree:").unwrap_or(0)).saturating_mul(1024);
    for line in read(Path::new("/proc/self/cgroup")).unwrap_or_default().lines() {
        // The page cache counts against a group too, but is given up on demand.
        let (root, limit, used, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", "anon", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss", group),
            _ => continue,
        };
        let left = |group: &Path| {
            let group = Path::new(root).join(group);
            let limit: usize = read(&group.join(limit))?.trim().parse().ok()?;
            Some(limit.saturating_sub(field(&read(&group.join("memory.stat"))?, used)?))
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
            ("/sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 3000\n"),
        ];
        assert_eq!(free_with(&nested), Some(4000));
        let first_version_in_a_container = [
            ("/proc/self/cgroup", "4:memory:/docker/abc\n1:cpu:/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n"),
            ("/sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 500\n"),
        ];
        assert_eq!(free_with(&first_version_in_a_container), Some(2500));
    }
}
