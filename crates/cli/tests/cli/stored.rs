//! Stored files give the results that the release which wrote them gave, kept in `fixtures/format-1/results`.
//! The scores of `wavefront` have changed since, so its files must give the same quakes.

use std::fs;

use serde_json::Value;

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

/// Every strong event must end once, with the same origin.
fn assert_same_quakes(found: &str, name: &str) {
    let updates = |text: &str| -> Vec<Value> {
        let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter(|record| record["type"] == "update").collect()
    };
    let origin = |record: &Value| sparsense::io::parse_time(record["origin_time"].as_str()?).ok();
    let (found, expected) =
        (updates(found), updates(&fs::read_to_string(fixtures("format-1/results").join(name)).unwrap()));
    let strong: Vec<_> = expected.iter().filter(|old| old["score"].as_f64() > Some(15.0)).collect();
    assert!(
        strong.len() >= 8 && found.len() <= expected.len() + 1,
        "{name}: {} {}",
        strong.len(),
        found.len()
    );
    for old in strong {
        let is_same =
            |new: &&Value| origin(new).is_some_and(|time| time.since(origin(old).unwrap()).abs() < 1.0);
        assert_eq!(found.iter().filter(is_same).count(), 1, "{name}: {old}");
    }
}

#[test]
fn a_wavefront_model_of_format_1_is_recalibrated_with_a_remark() {
    let output = command(&fixtures("format-1"), "detect picks.csv --model wavefront.model").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("threshold was set again"));
    assert_same_quakes(&String::from_utf8(output.stdout).unwrap(), "wavefront.jsonl");
}

#[test]
fn models_of_format_1_score_as_they_did() {
    let printed = |line: String| run(&fixtures("format-1"), &line).unwrap();
    for model in ["count", "ss-k"] {
        // Records have gained a kind, which for these detectors is always the same.
        let found =
            printed(format!("detect picks.csv --model {model}.model")).replace(r#","kind":"burst""#, "");
        assert_same(&found, &format!("{model}.jsonl"));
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
    assert_same_quakes(&String::from_utf8(output.stdout).unwrap(), "resumed.jsonl");
}
