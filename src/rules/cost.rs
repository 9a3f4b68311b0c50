//! How the fixes of one finding are ranked. Each type here compares by its fields or variants in the order written.

/// What speaks against a fix, the weightiest first. Fixes of equal cost keep their rule's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub preference: Preference,
    /// How many things it does besides ending the finding.
    pub side_effects: usize,
    pub loss: Loss,
    /// An installer or operator may put it back.
    pub fleeting: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preference {
    /// It brings back what was there, and takes no protection away.
    Restores,
    #[default]
    Normal,
    /// For those who can take none of the lasting fixes now.
    Fallback,
    /// It lets objects go without the clean-up of their controller.
    LastResort,
}

/// How much is no longer enforced afterwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    /// That of its widest exemption.
    pub reach: Reach,
    pub exemptions: usize,
    /// How many workloads pass unchecked, where that is more than those that had to.
    pub workloads: usize,
    /// How many of the exemptions are from webhooks that their targets had opted into.
    pub opted_in: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    #[default]
    Nothing,
    /// One kind of write, for one workload or Service.
    Write,
    Workload,
    Namespace,
    LabelEverywhere,
    ResourceEverywhere,
    /// The whole webhook or API.
    Everything,
}

impl Cost {
    /// Makes this the cost of doing both.
    pub fn add(&mut self, other: Cost) {
        self.preference = self.preference.max(other.preference);
        self.side_effects += other.side_effects;
        self.loss.reach = self.loss.reach.max(other.loss.reach);
        self.loss.exemptions += other.loss.exemptions;
        self.loss.workloads += other.loss.workloads;
        self.loss.opted_in += other.loss.opted_in;
        self.fleeting |= other.fleeting;
    }
}

impl Loss {
    /// Of one exemption.
    pub fn of(reach: Reach) -> Loss {
        Loss { reach, exemptions: 1, ..Loss::default() }
    }
}
