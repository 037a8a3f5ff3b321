//! Stored files give the results that the release which wrote them gave, kept in `fixtures/format-1/results`.

use std::fs;

use crate::common::{command, fixtures, run};

/// Text must be equal, and numbers equal but for the last digits of a processor's arithmetic.
fn assert_same(found: &str, name: &str) {
    let expected = fs::read_to_string(fixtures("format-1/results").join(name)).unwrap();
    let [found, expected] = [found, &expected].map(|text| text.split([',', ':', '\n']).collect::<Vec<_>>());
    assert_eq!(found.len(), expected.len(), "{name}");
    for (found, expected) in found.into_iter().zip(expected) {
        match (found.parse::<f64>(), expected.parse::<f64>()) {
            (Ok(a), Ok(b)) => assert!((a - b).abs() <= 1e-9 * (1.0 + b.abs()), "{name}: {a}, not {b}"),
            _ => assert_eq!(found, expected, "{name}"),
        }
    }
}

#[test]
fn models_of_format_1_score_as_they_did() {
    let printed = |line: String| run(&fixtures("format-1"), &line).unwrap();
    for model in ["wavefront", "count", "ss-k"] {
        assert_same(&printed(format!("detect picks.csv --model {model}.model")), &format!("{model}.jsonl"));
    }
    let shifts = printed("detect readings.csv --model shift.model".into());
    assert_eq!(shifts.matches(r#""type":"event""#).count(), 1);
    for model in ["mixture", "slsa", "haar", "sss", "less"].map(|name| format!("snapshot-{name}")) {
        assert_same(&printed(format!("score examples.npy --model {model}.model")), &format!("{model}.csv"));
    }
}

#[test]
fn a_state_of_format_1_resumes_as_it_did() {
    let (fixtures, folder) = (fixtures("format-1"), tempfile::tempdir().unwrap());
    let state = folder.path().join("state");
    fs::copy(fixtures.join("wavefront.state"), &state).unwrap();
    let picks = fs::File::open(fixtures.join("picks.csv")).unwrap();
    let output = command(&fixtures, "watch --model wavefront.model --state").arg(state).stdin(picks).output();
    let output = output.unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("resuming from"));
    assert_same(&String::from_utf8(output.stdout).unwrap(), "resumed.jsonl");
}
