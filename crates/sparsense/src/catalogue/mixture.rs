//! The default detector.

use sparsense_core::Metric;
use sparsense_detect::{ExampleKind, Form, Learner, Mixture, Shapes};

use super::{Entry, FitInput, Fitted, Fitter, Key, Spec};
use crate::Result;

pub(super) const MIXTURE: Entry<Fitter> = Entry {
    name: "mixture",
    summary: "the default: a likelihood ratio over shapes from examples, a graph or positions",
    keys: &[
        Key { name: "examples", help: "clean or noisy [default: told from the examples]" },
        Key {
            name: "form",
            help: "one shape per event, or several patches [default: told from the examples]",
        },
        Key { name: "shapes", help: "the most shapes to learn [default: as many as the examples support]" },
        Key { name: "iterations", help: "the most rounds of EM [default: 60]" },
    ],
    fit: Fitter::Snapshots(fit),
};

fn fit(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    let noise = input.noise()?;
    let learner = Learner {
        examples: spec.get("examples")?,
        form: spec.get("form")?,
        shapes: spec.get("shapes")?,
        iterations: spec.get("iterations")?.unwrap_or(Learner::default().iterations),
    };
    let metric = input.network.metric();
    let generic = Shapes::of_layout(&metric, noise)?;
    let shapes = match input.examples {
        Some(examples) => {
            let learned = learner.fit(examples, noise, input.seed, input.progress)?;
            if let Some(shapes) = &learned.shapes {
                let (noun, count) =
                    (if shapes.form() == Form::One { "shapes" } else { "patches" }, shapes.count());
                let kind = if learned.examples == ExampleKind::Clean { "clean" } else { "noisy" };
                input
                    .progress
                    .remark(&format!("learned {count} {noun} from {} {kind} examples", examples.nrows()));
            }
            learned.backed_by(generic)?
        }
        None => {
            if let Metric::Apart(_) = metric {
                input.progress.remark(
                    "with no examples, graph or positions, the mixture looks only at single sensors and at all together",
                );
            }
            generic
        }
    };
    let form = learner.form.unwrap_or(shapes.form());
    Ok(Mixture::new(shapes.in_form(form)?, noise.clone())?.into())
}
