//! Adjacency lists in compressed sparse rows: a counting sort puts all the lists in one array.

use std::marker::PhantomData;

use crate::EntityRef;

/// A list for each key.
#[derive(Clone, Debug)]
pub struct Adjacency<K, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    keys: PhantomData<K>,
}

impl<K: EntityRef, T: Copy> Adjacency<K, T> {
    /// The keys are `0..count`. Each list keeps the order of `pairs`.
    pub(crate) fn from_pairs(count: usize, pairs: impl Iterator<Item = (K, T)> + Clone) -> Self {
        // Each length sits two slots up, so that filling leaves every start in its own slot.
        let mut starts = vec![0; count + 2];
        pairs.clone().for_each(|(key, _)| starts[key.index() + 2] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        let mut items =
            pairs.clone().next().map_or(Vec::new(), |(_, any)| vec![any; starts[count + 1] as usize]);
        pairs.for_each(|(key, item)| {
            items[starts[key.index() + 1] as usize] = item;
            starts[key.index() + 1] += 1;
        });
        Self { starts, items, keys: PhantomData }
    }

    pub fn of(&self, key: K) -> &[T] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}

/// A directed graph of the vertices `0..count`.
#[derive(Clone, Debug)]
pub struct Digraph<V> {
    count: usize,
    successors: Adjacency<V, V>,
    predecessors: Adjacency<V, V>,
}

impl<V: EntityRef> Digraph<V> {
    /// Neighbours are listed in ascending order. An edge given twice is one edge.
    pub fn new(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut edges: Vec<_> = edges.into_iter().collect();
        edges.sort_unstable();
        edges.dedup();
        Self::in_order(count, edges.iter().map(|&(from, to)| (V::new(from), V::new(to))))
    }

    /// Neighbours are listed in the order of `edges`, and as often.
    pub fn in_order(count: usize, edges: impl Iterator<Item = (V, V)> + Clone) -> Self {
        let predecessors = Adjacency::from_pairs(count, edges.clone().map(|(from, to)| (to, from)));
        Self { count, successors: Adjacency::from_pairs(count, edges), predecessors }
    }

    pub fn vertex_count(&self) -> usize {
        self.count
    }

    pub fn vertices(&self) -> impl DoubleEndedIterator<Item = V> + Clone + use<V> {
        (0..self.count).map(V::new)
    }

    pub fn successors(&self, vertex: V) -> &[V] {
        self.successors.of(vertex)
    }

    pub fn predecessors(&self, vertex: V) -> &[V] {
        self.predecessors.of(vertex)
    }
}
