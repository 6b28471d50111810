//! What holds for every pass. Each pass's own tests are files under `tests/passes/`.

use graphfrost::{OptOptions, opt};
use graphfrost_passes::Bodies;
use graphfrost_passes::registry::PASSES;

use crate::support::fixture;

#[test]
fn a_pass_leaves_the_other_kind_of_body_alone_or_refuses() {
    let folder = tempfile::tempdir().unwrap();
    let text = |path: &_, pipeline| opt(path, pipeline, &OptOptions::new()).map(|it| it.text);
    let [graphs, sequences] = ["inline,prune", "inline,prune,sequence"].map(|pipeline| {
        let path = folder.path().join(format!("{pipeline}.mlir"));
        std::fs::write(&path, text(&fixture("counter/model"), pipeline).unwrap()).unwrap();
        path
    });
    assert_ne!(text(&graphs, "").unwrap(), text(&sequences, "").unwrap());
    for pass in PASSES {
        let other = match pass.takes {
            Bodies::Graphs => &sequences,
            Bodies::Sequences => &graphs,
            Bodies::Either => {
                // It may refuse this model for its written variable, but then in both forms.
                let [one, other] = [&graphs, &sequences].map(|path| text(path, pass.name).is_ok());
                assert_eq!(one, other, "{}", pass.name);
                continue;
            }
        };
        if let Ok(after) = text(other, pass.name) {
            assert_eq!(after, text(other, "").unwrap(), "{}", pass.name);
        }
    }
}
