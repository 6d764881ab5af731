use std::{sync::mpsc, thread};

use super::*;

#[test]
fn every_confirmed_voice_is_there_and_none_is_half_written() {
    let mut daemon = Daemon::start();
    let mut confirmed = Vec::new();
    for round in 0..3 {
        let (address, (confirm, confirmations)) = (daemon.address.clone(), mpsc::channel());
        thread::spawn(move || {
            for seed in round * 10_000.. {
                let (path, body) = (format!("/v1/voices/{seed}"), made_up_voice(seed).to_string());
                let Ok(reply) = try_request(&address, "PUT", &path, &[], body.as_bytes()) else {
                    break;
                };
                confirm.send((seed, reply.status)).unwrap();
            }
        });
        confirmed.extend(confirmations.iter().take(5));
        daemon.signal("KILL");
        confirmed.extend(confirmations);
        daemon.restart();

        let stored = Vec::from_iter(daemon.voice_names().iter().map(|name| name.parse().unwrap()));
        assert!(confirmed.iter().all(|(seed, status)| *status == 201 && stored.contains(seed)));
        let floats = |mut voice: Value| {
            serde_json::from_value::<Vec<f32>>(voice["embedding"].take()).unwrap()
        };
        for seed in stored {
            assert_eq!(
                floats(daemon.get(&format!("/v1/voices/{seed}")).json()),
                floats(made_up_voice(seed))
            );
        }
    }
    assert!(confirmed.len() >= 15);
}
