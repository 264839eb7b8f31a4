//! Limits the number of concurrent rollouts, and shares the slots fairly between namespaces.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::{Id, Name};

/// A new leader rebuilds the taken slots and the queues from the reports. It loses only the order in which namespaces
/// were served.
#[derive(Debug, Default)]
pub struct RolloutLimiter {
    /// 0 means no limit.
    limit: usize,
    /// The workloads that hold a slot, each with the time at which its slot expires.
    taken: BTreeMap<Id, Timestamp>,
    /// The waiting workloads of each namespace, oldest change first.
    waiting: BTreeMap<Name, BTreeSet<(Timestamp, Id)>>,
    waiting_since: BTreeMap<Id, Timestamp>,
    /// For each namespace with waiting workloads, the value of `turn` when it last got a slot.
    served: BTreeMap<Name, u64>,
    turn: u64,
    /// The namespaces that have had an opted-in workload.
    namespaces: BTreeSet<Name>,
}

impl RolloutLimiter {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Records that `namespace` has an opted-in workload, so that other namespaces leave slots for it.
    pub fn add_namespace(&mut self, namespace: &str) {
        if !self.namespaces.contains(namespace) {
            self.namespaces.insert(namespace.into());
        }
    }

    /// Records whether `subject` holds a slot, and whether it waits for one.
    pub fn update(&mut self, subject: &Id, taken_until: Option<Timestamp>, waiting_since: Option<Timestamp>) {
        if self.limit == 0 {
            return;
        }
        if let (Some(since), Some(queue)) =
            (self.waiting_since.remove(subject), self.waiting.get_mut(&subject.namespace))
        {
            queue.remove(&(since, subject.clone()));
        }
        if let Some(since) = waiting_since {
            self.waiting_since.insert(subject.clone(), since);
            self.waiting.entry(subject.namespace.clone()).or_default().insert((since, subject.clone()));
        }
        match taken_until {
            Some(until) if self.taken.insert(subject.clone(), until).is_none() => {
                self.turn += 1;
                self.served.insert(subject.namespace.clone(), self.turn);
            }
            Some(_) => {}
            None => {
                self.taken.remove(subject);
            }
        }
        if self.waiting.get(&subject.namespace).is_none_or(BTreeSet::is_empty) {
            self.waiting.remove(&subject.namespace);
            self.served.remove(&subject.namespace);
        }
    }

    pub fn admits(&self, subject: &Id, now: Timestamp) -> bool {
        if self.limit == 0 || self.taken.get(subject).is_some_and(|until| *until > now) {
            return true;
        }
        let next = self.next_in_line(now);
        let held = self.running(now).chain(next.iter().copied()).filter(|it| it.namespace == subject.namespace).count();
        next.contains(&subject) || self.may_take(held, self.free(now) - next.len())
    }

    /// Whether a namespace that holds `held` slots may take one of the `free` ones. It must leave one slot free for
    /// every four that it holds. So the last slot goes only to a namespace that has none, and rollouts that hang in one
    /// namespace do not stop the others.
    fn may_take(&self, held: usize, free: usize) -> bool {
        free > if self.namespaces.len() > 1 { held.div_ceil(4) } else { 0 }
    }

    fn running(&self, now: Timestamp) -> impl Iterator<Item = &Id> {
        self.taken.iter().filter(move |(_, until)| **until > now).map(|(subject, _)| subject)
    }

    fn free(&self, now: Timestamp) -> usize {
        self.limit.saturating_sub(self.running(now).count())
    }

    /// The waiting workloads that get the free slots. The namespace with the fewest running rollouts goes first. In a
    /// tie, the namespace that was served longest ago goes first.
    pub fn next_in_line(&self, now: Timestamp) -> Vec<&Id> {
        let free = self.free(now);
        if free == 0 {
            return Vec::new();
        }
        let mut line = Vec::new();
        for (namespace, queue) in &self.waiting {
            let running = self.running(now).filter(|subject| subject.namespace == *namespace).count();
            let served = self.served.get(namespace);
            line.extend(
                queue
                    .iter()
                    .take(free)
                    .enumerate()
                    .map(|(place, (since, subject))| (running + place, served, since, subject)),
            );
        }
        line.sort_unstable();
        let admitted =
            line.into_iter().zip((1..=free).rev()).take_while(|((held, ..), free)| self.may_take(*held, *free));
        admitted.map(|((.., subject), _)| subject).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;

    fn id(namespace: &str, name: &str) -> Id {
        Id::new(Kind::Deployment, namespace, name)
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_crowded_namespace_does_not_starve_another() {
        let mut limiter = RolloutLimiter::new(1);
        (0..3).for_each(|n| limiter.update(&id("big", &n.to_string()), None, Some(at(n))));
        limiter.update(&id("small", "only"), None, Some(at(9)));
        let mut order = Vec::new();
        while let Some(next) = limiter.next_in_line(at(10)).first().map(|next| (*next).clone()) {
            limiter.update(&next, Some(at(99)), None);
            assert!(!limiter.admits(&id("late", "comer"), at(10)));
            limiter.update(&next, None, None);
            order.push(next.name);
        }
        assert_eq!(order, ["0", "only", "1", "2"]);
    }

    #[test]
    fn a_stuck_rollout_frees_its_slot_when_it_expires() {
        let mut limiter = RolloutLimiter::new(1);
        limiter.update(&id("a", "stuck"), Some(at(600)), None);
        assert!(!limiter.admits(&id("a", "next"), at(599)));
        assert!(limiter.admits(&id("a", "stuck"), at(599)), "the final value reaches a stuck rollout");
        assert!(limiter.admits(&id("a", "next"), at(600)));
    }
}
