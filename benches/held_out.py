"""Makes labelled conversations that share no voice, noise, room or codec with the tuning audio.

    python benches/held_out.py FOLDER [--take N]

The voices are eight real people from Debian's packages: four actors of the game Fish Fillets NG
(Czech and Dutch; GPL 2) and four who read Asterisk's prompts (English, French, Italian and Russian;
Creative Commons). The music is Asterisk's on-hold music. A label is wherever the dry recording of a
voice is loud. Needs apt-get, dpkg-deb and ffmpeg; installs nothing.
"""

import argparse
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Audio = NDArray[np.float64]
Random = np.random.Generator

RATE = 16_000
RAW = ["-f", "f64le", "-ar", str(RATE), "-ac", "1"]
PACKAGES = [
    "fillets-ng-data-cs",
    "fillets-ng-data-nl",
    "asterisk-moh-opsound-g722",
    *(f"asterisk-core-sounds-{language}-g722" for language in ("en", "fr", "it", "ru")),
]
VOICES = {
    "cs-small": "games/fillets-ng/sound/*/cs/*-m-*.ogg",
    "cs-big": "games/fillets-ng/sound/*/cs/*-v-*.ogg",
    "nl-small": "games/fillets-ng/sound/*/nl/*-m-*.ogg",
    "nl-big": "games/fillets-ng/sound/*/nl/*-v-*.ogg",
    **{name: f"asterisk/sounds/{name}_*/vm-*.g722" for name in ("en", "fr", "it", "ru")},
}
MUSIC = "asterisk/moh/reno_project-system.g722"
LABEL_STEP = RATE // 100
# As in VoxConverse's labels, a pause of under 0.25 s does not end a turn.
SHORTEST_PAUSE = 25


@dataclass(frozen=True)
class Scene:
    """One recording: who talks how much, where, and through what."""

    name: str
    seconds: int
    shares: dict[str, float]
    reverberation: float = 0.0  # seconds to fall by 60 dB
    dry_for: int = 0  # seconds before the voices move into the room
    noise: str = "pink"
    snr: float = 40.0
    level: float = -26.0  # dB below full scale
    codec: str = "-f flac"


def evenly(*voices: str) -> dict[str, float]:
    return dict.fromkeys(voices, 1.0)


SCENES = [
    Scene("actors-opus", 150, evenly(*list(VOICES)[:4]), codec="-b:a 12k -f opus"),
    Scene("six-in-a-hall", 150, evenly(*list(VOICES)[2:]), reverberation=0.7, snr=18),
    Scene(
        "pair-quiet-phone",
        90,
        evenly("cs-small", "fr"),
        level=-45,
        codec="-ar 8000 -c:a g726 -f wav",
    ),
    Scene(
        "eight-uneven-mp3",
        180,
        dict(zip(VOICES, (1, 6, 1, 2, 6, 1, 3, 1), strict=True)),
        reverberation=0.25,
        snr=28,
        codec="-b:a 24k -f mp3",
    ),
    Scene("three-in-babble", 120, evenly("cs-big", "nl-big", "it"), noise="babble", snr=12),
    Scene("pair-over-music", 90, evenly("en", "ru"), reverberation=0.3, noise="music", snr=8),
    Scene("actor-over-music", 90, evenly("cs-small"), noise="music", snr=10),
    Scene("pair-changes-room", 120, evenly("nl-small", "it"), reverberation=0.8, dry_for=50),
]


def ffmpeg(*arguments: str, given: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def read(path: Path) -> Audio:
    return np.frombuffer(ffmpeg("-i", str(path), *RAW, "-"))


def rms(audio: Audio) -> float:
    return float(np.sqrt(np.mean(audio**2)))


def spoken(audio: Audio) -> list[tuple[int, int]]:
    """The stretches of a dry recording that are within 30 dB of its loudest, in samples."""
    steps = audio[: len(audio) // LABEL_STEP * LABEL_STEP].reshape(-1, LABEL_STEP)
    power = (steps**2).mean(axis=1)
    loud = np.flatnonzero(power > power.max() / 1000)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE) + 1)
    return [(int(run[0]) * LABEL_STEP, int(run[-1] + 1) * LABEL_STEP) for run in runs]


def utterances(share: Path, voice: str, random: Random) -> Iterator[Audio]:
    """A voice's recordings in random order, trimmed and equally loud."""
    paths = sorted(share.glob(VOICES[voice]))
    while True:
        for index in random.permutation(len(paths)):
            audio = read(paths[index])
            if len(audio) > RATE // 2:
                stretches = spoken(audio)
                audio = audio[stretches[0][0] : stretches[-1][1]]
                yield audio / rms(audio)


def in_room(audio: Audio, seconds: float, random: Random) -> Audio:
    """Adds a decaying tail as strong as the direct sound."""
    time = np.arange(int(seconds * RATE)) / RATE
    tail = random.standard_normal(len(time)) * 10 ** (-3 * time / seconds) * (time > 0.004)
    tail = np.convolve(tail, np.ones(3), "same")
    size = 1 << (len(audio) + len(tail)).bit_length()
    wet = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(tail, size))[: len(audio)]
    return np.asarray((audio + wet * rms(audio) / rms(wet)) / np.sqrt(2))


def noise(scene: Scene, share: Path, random: Random) -> Audio:
    length = scene.seconds * RATE

    def pink() -> Audio:
        spectrum = np.fft.rfft(random.standard_normal(length))
        return np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)) + 50 * scene.seconds))

    def babble() -> Audio:
        others = [utterances(share, v, random) for v in VOICES if v not in scene.shares]
        talk = np.resize(np.concatenate([next(o) for _ in range(6) for o in others]), length)
        crowd = np.sum([np.roll(talk, random.integers(length)) for _ in range(16)], axis=0)
        return in_room(crowd, 0.8, random)

    def music() -> Audio:
        return np.resize(read(share / MUSIC), length)

    kinds: dict[str, Callable[[], Audio]] = {"pink": pink, "babble": babble, "music": music}
    audio = kinds[scene.noise]()
    return audio / rms(audio) * 10 ** (-scene.snr / 20)


def converse(scene: Scene, share: Path, random: Random) -> dict[str, Audio]:
    """Each voice's dry track: turns of a few utterances, some cut in on, with short replies."""
    length = scene.seconds * RATE
    tracks = {voice: np.zeros(length) for voice in scene.shares}
    sources = {voice: utterances(share, voice, random) for voice in scene.shares}

    def other_than(voice: str) -> str:
        others = [v for v in scene.shares if v != voice] or [voice]
        shares = np.array([scene.shares[v] for v in others])
        return others[random.choice(len(others), p=shares / shares.sum())]

    def say(voice: str, at: int, most: int) -> int:
        audio = next(sources[voice])[: max(0, min(most, length - at))]
        tracks[voice][at : at + len(audio)] += audio * 10 ** random.uniform(-0.15, 0.15)
        return at + len(audio)

    voice, at = "", RATE // 2
    while at < length - RATE:
        voice, began = other_than(voice), at
        for _ in range(random.geometric(0.5)):
            at = say(voice, at, 10 * RATE) + int(random.uniform(0.05, 0.6) * RATE)
        if len(tracks) > 1 and random.random() < 0.3:
            say(other_than(voice), int(random.uniform(began, at)), int(0.7 * RATE))
        if len(tracks) > 1:
            at = max(began + RATE // 2, at + int(random.normal(-0.2, 0.7) * RATE))
    return {voice: track for voice, track in tracks.items() if track.any()}


def record(scene: Scene, share: Path, folder: Path, take: int) -> None:
    name = f"{scene.name}-{take}"
    random = np.random.default_rng(zlib.crc32(scene.name.encode()) + take)
    mix = noise(scene, share, random)
    labels = []
    for voice, track in converse(scene, share, random).items():
        labels += [(start, end, voice) for start, end in spoken(track)]
        if scene.reverberation:
            moved = scene.dry_for * RATE
            track[moved:] = in_room(track, scene.reverberation, random)[moved:]
        mix += track * 10 ** random.uniform(-0.2, 0.2)
    mix *= 10 ** (scene.level / 20) / rms(mix)
    coded = ffmpeg(*RAW, "-i", "-", *scene.codec.split(), "-", given=mix.tobytes())
    out = folder / f"{name}.flac"
    ffmpeg("-i", "-", "-ar", str(RATE), "-sample_fmt", "s16", str(out), given=coded)
    out.with_suffix(".rttm").write_text(
        "".join(
            f"SPEAKER {name} 1 {start / RATE:.2f} {(end - start) / RATE:.2f} "
            f"<NA> <NA> {voice} <NA> <NA>\n"
            for start, end, voice in sorted(labels)
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings and their labels go")
    parser.add_argument("--take", type=int, default=0, help="each gives other words and turns")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, scratch], check=True)
        for scene in SCENES:
            record(scene, Path(scratch, "usr/share"), args.folder, args.take)
            print(scene.name)


if __name__ == "__main__":
    main()
