//! What a path can still reach within a strongly connected component, kept up to date step by step.
//!
//! A branch loses only what lies on its other ways before they join the way taken. So both sides are followed
//! together, in the source's order, just until the other ways have ended. That costs as much as one `if` does, and
//! not as much as the loop round it. Where they do not end soon, as at a `switch`, the way taken is followed alone.

/// The most edges that are followed in the hope that the ways join.
const LONGEST_SWEEP: u64 = 48;

/// Its vertices are numbered by their places, in the order of the graph's.
pub(super) struct Component {
    successors: Vec<Vec<u32>>,
    predecessors: Vec<Vec<u32>>,
}

impl Component {
    pub fn new(size: u32) -> Self {
        let empty = vec![Vec::new(); size as usize];
        Self { successors: empty.clone(), predecessors: empty }
    }

    pub fn size(&self) -> usize {
        self.successors.len()
    }

    pub fn add_edge(&mut self, from: u32, to: u32) {
        self.successors[from as usize].push(to);
        self.predecessors[to as usize].push(from);
    }
}

pub(super) fn has(set: &[u64], place: u32) -> bool {
    set[place as usize / 64] >> (place % 64) & 1 != 0
}

pub(super) fn remove(set: &mut [u64], place: u32) {
    set[place as usize / 64] &= !(1 << (place % 64));
}

fn insert(set: &mut [u64], place: u32) {
    set[place as usize / 64] |= 1 << (place % 64);
}

/// The first member at or after `start`, going round from the end to the beginning.
fn next_member(set: &[u64], start: u32) -> Option<u32> {
    let first = start as usize / 64;
    let rest = (first + 1..set.len()).chain(0..=first).map(|index| (index, set[index]));
    let mut words = [(first, set[first] & u64::MAX << (start % 64))].into_iter().chain(rest);
    words.find(|&(_, word)| word != 0).map(|(index, word)| 64 * index as u32 + word.trailing_zeros())
}

/// Room for the work of a step.
#[derive(Default)]
pub(super) struct Sweep {
    /// Found from the way taken.
    kept: Vec<u64>,
    /// Found, and not yet followed.
    waiting: Vec<u64>,
    /// Followed as parts of the other ways.
    doubtful: Vec<u32>,
    lost: Vec<u64>,
    reached: Vec<u32>,
}

impl Sweep {
    /// `ahead` is what a path that ends at `here` can reach, and becomes what it can once it has gone to `next`.
    /// Gives the work done, in words and in edges followed.
    pub fn step(&mut self, component: &Component, ahead: &mut [u64], here: u32, next: u32) -> u64 {
        remove(ahead, next);
        let ways = &component.successors[here as usize];
        let words = ahead.len() as u64;
        // Whatever was ahead lay beyond some successor, so an only choice keeps it all.
        if !ways.iter().any(|&other| has(ahead, other)) {
            words
        } else if let Some(work) = self.take_out_other_ways(component, ahead, here, next) {
            words + work + self.put_back_what_is_reached(component, ahead, next)
        } else {
            self.doubtful.iter().for_each(|&place| insert(ahead, place));
            words + self.keep_what_is_reached(component, ahead, next)
        }
    }

    fn keep_what_is_reached(&mut self, component: &Component, ahead: &mut [u64], next: u32) -> u64 {
        self.lost.clear();
        self.lost.extend(&*ahead);
        ahead.fill(0);
        self.reached.push(next);
        self.spread(component, ahead)
    }

    /// Every edge out of what this takes out leads to something that `next` reaches. So it reaches all that is left,
    /// unless this gives up.
    fn take_out_other_ways(
        &mut self,
        component: &Component,
        ahead: &mut [u64],
        here: u32,
        next: u32,
    ) -> Option<u64> {
        let Self { kept, waiting, doubtful, .. } = self;
        for set in [&mut *kept, &mut *waiting] {
            set.clear();
            set.resize(ahead.len(), 0);
        }
        doubtful.clear();
        insert(kept, next);
        insert(waiting, next);
        // `others` is how many are waiting and not kept.
        let (mut place, mut others, mut work) = (here, 0, 0);
        loop {
            let (successors, is_kept) = (&component.successors[place as usize], has(kept, place));
            work += successors.len() as u64;
            if work > LONGEST_SWEEP {
                return None;
            }
            for &successor in successors {
                if !has(ahead, successor) || has(kept, successor) {
                    continue;
                }
                match (is_kept, has(waiting, successor)) {
                    (true, true) => others -= 1,
                    (false, false) => others += 1,
                    _ => {}
                }
                insert(waiting, successor);
                if is_kept {
                    insert(kept, successor);
                }
            }
            let Some(found) = next_member(waiting, place).filter(|_| others > 0) else { return Some(work) };
            place = found;
            remove(waiting, place);
            if !has(kept, place) {
                others -= 1;
                remove(ahead, place);
                doubtful.push(place);
            }
        }
    }

    /// A jump backwards may lead into the other ways after all.
    fn put_back_what_is_reached(&mut self, component: &Component, ahead: &mut [u64], next: u32) -> u64 {
        self.lost.clear();
        self.lost.resize(ahead.len(), 0);
        for &place in &self.doubtful {
            let before = &component.predecessors[place as usize];
            if before.iter().any(|&from| from == next || has(ahead, from)) {
                insert(ahead, place);
                self.reached.push(place);
            } else {
                insert(&mut self.lost, place);
            }
        }
        self.spread(component, ahead)
    }

    /// Moves from `lost` to `ahead` all that can be got to from `reached`.
    fn spread(&mut self, component: &Component, ahead: &mut [u64]) -> u64 {
        let mut work = 0;
        while let Some(place) = self.reached.pop() {
            work += component.successors[place as usize].len() as u64;
            for &successor in &component.successors[place as usize] {
                if has(&self.lost, successor) {
                    remove(&mut self.lost, successor);
                    insert(ahead, successor);
                    self.reached.push(successor);
                }
            }
        }
        work
    }
}
