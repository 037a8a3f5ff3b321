use super::ExampleKind;
use crate::Form;

/// How to learn shapes from examples. The defaults need no tuning.
///
/// No one kind of shape suits every number of examples, so five families are made:
///
/// | Family | A shape is | Suits |
/// |---|---|---|
/// | prototypes | the mean of like examples, or of like patches, found by EM | many examples |
/// | clusters | a node of the average-linkage hierarchy of the sensors | few examples of events made of blocks |
/// | neighbourhoods | what is active along with one sensor | few examples of events that overlap |
/// | pooled | the mean of all examples | examples too noisy to show more |
/// | unseen | the sensors that no example reaches | the first few examples |
///
/// Each family's share of the prior, and the strength of its signals, maximise the likelihood of held-out
/// examples under the noise. This is stacking (Smyth and Wolpert, 1999). A useless family is dropped.
///
/// A round of EM costs one sparse product of the examples with the shapes, whose number starts as high as
/// keeps that near 3e9 operations. Clusters and neighbourhoods cost the square of the number of sensors, of
/// which they take the 5,000 most active.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Learner {
    /// Whether the examples carry noise. `None` tells from the examples.
    pub examples: Option<ExampleKind>,
    /// Whether an event is one shape or several patches. `None` tells from clean examples, and is one for
    /// noisy ones.
    pub form: Option<Form>,
    /// The most shapes to learn. `None` leaves it to the examples.
    pub shapes: Option<usize>,
    /// The most rounds of EM.
    pub iterations: usize,
}

impl Default for Learner {
    fn default() -> Self {
        Self { examples: None, form: None, shapes: None, iterations: 60 }
    }
}
