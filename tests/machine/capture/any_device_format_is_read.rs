use super::*;

#[test]
fn a_tone_has_its_level_in_every_format_and_through_alsa() {
    let server = SoundServer::running();
    let formats = [
        ("u8", "rate=8000 channels=1"),
        ("ulaw", "rate=8000 channels=1"),
        ("s16be", "rate=22050 channels=2"),
        ("s24le", "rate=44100 channels=2"),
        ("s32le", "rate=192000 channels=4"),
        ("float32le", "rate=96000 channels=1"),
    ];
    for (format, shape) in formats {
        server.add_output(format, &format!("format={format} {shape}"));
        server.hum(format);
    }
    server.hum("room");
    let names: Vec<_> = formats.iter().map(|(format, _)| *format).chain(["alsa:card"]).collect();
    let daemon = server.daemon(&names);
    for (index, name) in names.iter().enumerate() {
        let level = || report(&daemon)["inputs"][index]["level_db"].as_f64();
        eventually(&format!("{name} to read -9 dB"), || level().filter(|&level| level == -9.0));
    }
}

#[test]
fn sound_on_any_channel_of_any_map_is_heard_and_so_is_inverted_stereo() {
    let server = SoundServer::running();
    let surround =
        "front-left,front-right,rear-left,rear-right,front-center,lfe,side-left,side-right";
    let aux = |count| Vec::from_iter((0..count).map(|n| format!("aux{n}"))).join(",");
    // The map, and the gain of the channels that have sound.
    let devices = [
        (aux(2), &[(1, 1.0)][..]),
        (aux(4), &[(2, 1.0)]),
        (format!("{surround},{}", aux(10)), &[(0, 1.0)]),
        ("front-left,front-right".into(), &[(0, 1.0), (1, -1.0)]),
    ];
    let names = ["a", "b", "c", "d"];
    let mut players = Vec::new();
    for ((map, gains), name) in devices.iter().zip(names) {
        let channels = map.split(',').count();
        server.add_output(name, &format!("rate=16000 channels={channels} channel_map={map}"));
        let mut frames = vec![0.0; 16_000 * channels];
        for (index, frame) in frames.chunks_mut(channels).enumerate() {
            let sample = 0.5 * (std::f32::consts::TAU * (index % 32) as f32 / 32.0).sin();
            gains.iter().for_each(|&(channel, gain)| frame[channel] = gain * sample);
        }
        players.push(server.repeat(name, map, &frames));
    }
    let daemon = server.daemon(&names);
    // The tone is at -9 dB. The mean divides it by the channels, and the last mix holds 3/8 of it.
    for (index, expected) in [-15.0, -21.0, -34.0, -18.0].into_iter().enumerate() {
        let level = || report(&daemon)["inputs"][index]["level_db"].as_f64();
        eventually(&format!("{expected} dB"), || level().filter(|&level| level == expected));
    }
    drop(server);
    players.into_iter().for_each(|player| player.join().unwrap());
}
