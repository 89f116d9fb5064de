//! A set of slots, as a bit set.

/// The number of slots per word.
pub const WORD: usize = u64::BITS as usize;

#[derive(Debug, Clone, Default)]
pub struct Slots {
    words: Vec<u64>,
    len: usize,
}

impl Slots {
    /// Inserts or removes a slot. Returns whether the set changed.
    pub fn set(&mut self, slot: u32, member: bool) -> bool {
        let (word, bit) = (slot as usize / WORD, 1 << (slot as usize % WORD));
        if (self.word(word) & bit != 0) == member {
            return false;
        }
        self.words.resize(self.words.len().max(word + 1), 0);
        self.words[word] ^= bit;
        self.len = if member { self.len + 1 } else { self.len - 1 };
        true
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn word(&self, word: usize) -> u64 {
        self.words.get(word).copied().unwrap_or(0)
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.words.iter().enumerate().flat_map(|(index, &word)| bits(word).map(move |bit| (index * WORD + bit) as u32))
    }
}

/// The indices of the set bits, in ascending order.
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}
