//! Progress on standard error. It shows only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(label: impl Into<String>, steps: u64) -> ProgressBar {
    styled(ProgressBar::new(steps), label.into(), "{msg} {wide_bar} {percent}%, {eta} left")
}

/// For work whose length is not known.
pub fn spinner(label: &str) -> ProgressBar {
    let spinner = styled(ProgressBar::new_spinner(), label.into(), "{spinner} {msg}, {elapsed}");
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}

fn styled(bar: ProgressBar, label: String, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_message(label).with_finish(ProgressFinish::AndClear)
}
