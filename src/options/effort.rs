//! The option `effort`: how many times as long as usual a training may take.

#[derive(Clone, Copy, Debug)]
pub struct Effort(pub f32);

impl Effort {
    /// Work whose results are all held in memory grows no further than this.
    const MOST_HELD: f32 = 4.0;

    /// The amount of some work whose results are all held at once.
    pub fn of_held(self, usual: usize) -> usize {
        (usual as f32 * self.0.min(Self::MOST_HELD)).round() as usize
    }

    /// The amount of some work of which more soon adds nothing. It shrinks with the effort, and grows with its root.
    pub fn of_saturating(self, usual: usize) -> usize {
        (usual as f32 * self.0.min(self.0.sqrt()).min(Self::MOST_HELD)).round() as usize
    }
}
