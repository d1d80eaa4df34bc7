//! Seeded experiments in a generated shop, whose customers differ widely in how often they order and what they spend.

use rand::RngExt;

use super::lift::{Lift, Sample, estimate};
use crate::kernels::{self, Random};

const DAYS: usize = 30;
const DAYS_BEFORE: f64 = 90.0;

#[derive(Clone, Copy, Debug)]
struct Shop {
    users: usize,
    /// The control has the users that the others leave.
    arms: usize,
    share_of_each_other: f64,
    /// Users are exposed evenly over this many days.
    days_of_arrival: f64,
    /// The median user's orders in a day.
    rate: f64,
}

const SHOP: Shop = Shop { users: 10_000, arms: 2, share_of_each_other: 0.5, days_of_arrival: 30.0, rate: 0.004 };
const OTHER_SHOPS: [Shop; 4] = [
    Shop { users: 400, ..SHOP },
    Shop { share_of_each_other: 0.1, ..SHOP },
    Shop { arms: 4, share_of_each_other: 0.25, ..SHOP },
    Shop { users: 2000, days_of_arrival: 0.0, rate: 0.05, ..SHOP },
];

struct User {
    arm: usize,
    exposed: f64,
    /// The day and the price of each.
    orders: Vec<(f64, f64)>,
}

fn log_normal(spread: f64, random: &mut Random) -> f64 {
    let normal = (2.0 * exponential(random)).sqrt() * (std::f64::consts::TAU * random.random::<f64>()).cos();
    (spread * normal).exp()
}

fn exponential(random: &mut Random) -> f64 {
    -(1.0 - random.random::<f64>()).ln()
}

impl Shop {
    /// The arm changes nothing.
    fn user(self, random: &mut Random) -> User {
        let (rate, budget) = (self.rate * log_normal(1.2, random), log_normal(1.0, random));
        let (mut orders, mut day) = (Vec::new(), exponential(random) / rate - DAYS_BEFORE);
        while day < DAYS as f64 {
            orders.push((day, budget * log_normal(1.2, random)));
            day += exponential(random) / rate;
        }
        let arm = (1 + (random.random::<f64>() / self.share_of_each_other) as usize).min(self.arms) % self.arms;
        User { arm, exposed: self.days_of_arrival * random.random::<f64>(), orders }
    }

    /// The share of the experiments that ever give a verdict on conversion, on goals, on revenue, and on any of them.
    fn false_verdicts(self, experiments: u64) -> [f64; 4] {
        let mut counts = [0.0; 4];
        for seed in 0..experiments {
            let (mut random, mut ever) = (kernels::random(seed, 0), [false; 4]);
            let users: Vec<User> = (0..self.users).map(|_| self.user(&mut random)).collect();
            for now in (1..=DAYS).map(|day| day as f64) {
                let exposed: Vec<_> = users.iter().filter(|user| user.exposed < now).map(|user| user.at(now)).collect();
                for measure in 0..3 {
                    let arms = estimate(exposed.iter().map(|samples| samples[measure]), self.arms, 0);
                    ever[measure] |= arms.iter().filter_map(|arm| arm.lift).any(|lift| lift.verdict() != "undecided");
                    ever[3] |= ever[measure];
                }
            }
            counts.iter_mut().zip(ever).for_each(|(count, ever)| *count += f64::from(ever));
        }
        counts.map(|count| count / experiments as f64)
    }
}

impl User {
    /// Conversion, goals and revenue as they stand on that day.
    fn at(&self, now: f64) -> [Sample; 3] {
        let total = |from: f64, until: f64| {
            let orders = self.orders.iter().filter(|(day, _)| (from..until).contains(day));
            orders.fold([0.0_f64; 2], |[count, spent], (_, price)| [count + 1.0, spent + price])
        };
        let (before, after) = (total(-DAYS_BEFORE, self.exposed), total(self.exposed, now));
        [(before[0].ln_1p(), after[0].min(1.0)), (before[0], after[0]), (before[1], after[1])]
            .map(|(before, after)| Sample { arm: self.arm, before, after })
    }
}

fn lift_of(samples: &[Sample]) -> Lift {
    estimate(samples.iter().copied(), 2, 0)[1].lift.unwrap()
}

/// With 50,000 users an arm, of whom 10% and 11% convert, and nothing known of them before: the share of the
/// experiments that find that at their last look, and the share whose interval holds it.
fn power_and_coverage(experiments: u64) -> [f64; 2] {
    let run = |seed: u64| {
        let mut random = kernels::random(seed, 1);
        let user = |arm: usize| Sample { arm, before: 0.0, after: f64::from(random.random_bool([0.1, 0.11][arm])) };
        lift_of(&Vec::from_iter((0..100_000).map(|user| user % 2).map(user)))
    };
    let lifts: Vec<Lift> = (0..experiments).map(run).collect();
    let share = |test: fn(&&Lift) -> bool| lifts.iter().filter(test).count() as f64 / experiments as f64;
    [share(|lift| lift.verdict() == "better"), share(|lift| (lift.low..lift.high).contains(&0.1))]
}

#[test]
fn daily_looks_seldom_find_what_is_not_there_and_a_real_lift_is_found() {
    let found = Shop { users: 1000, rate: 0.02, ..SHOP }.false_verdicts(100);
    assert!(found.iter().all(|&share| share <= 0.05), "{found:?}");
    let [power, coverage] = power_and_coverage(30);
    assert!(power >= 0.8 && coverage >= 0.95, "{power} {coverage}");
}

#[test]
fn the_past_narrows_an_interval_and_one_huge_order_hardly_moves_it() {
    let (shop, mut random) = (Shop { days_of_arrival: 0.0, rate: 0.05, ..SHOP }, kernels::random(1, 2));
    let mut revenue: Vec<Sample> = (0..shop.users).map(|_| shop.user(&mut random).at(DAYS as f64)[2]).collect();
    let (plain, width) = (lift_of(&revenue), |lift: Lift| lift.high - lift.low);
    let unadjusted = lift_of(&Vec::from_iter(revenue.iter().map(|&sample| Sample { before: 0.0, ..sample })));
    assert!(width(plain) < 0.75 * width(unadjusted), "{plain:?} {unadjusted:?}");
    revenue.push(Sample { arm: 1, before: 0.0, after: 1e9 });
    let moved = lift_of(&revenue);
    assert!((moved.value.unwrap() - plain.value.unwrap()).abs() < 0.1 * width(plain), "{plain:?} {moved:?}");
    assert!(width(moved) < 1.1 * width(plain), "{plain:?} {moved:?}");
}

#[test]
#[ignore = "takes minutes; docs/experiments.md gives its figures"]
fn a_thousand_experiments() {
    for shop in [SHOP].into_iter().chain(OTHER_SHOPS) {
        let found = shop.false_verdicts(1000);
        println!("{shop:?}: false verdicts on conversion, goals, revenue and any: {found:?}");
        assert!(found[..3].iter().all(|&share| share <= 0.05));
    }
    let [power, coverage] = power_and_coverage(1000);
    println!("a lift of 10% is found in {power}, and lies in the interval in {coverage}");
    assert!(power >= 0.8 && coverage >= 0.95);
}
