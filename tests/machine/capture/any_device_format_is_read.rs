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
