"""The loss of auto against context-tree weighting and PPMd."""

import numpy as np
import pyppmd

import dgprune

from timing import data_folder

data, gains, rates = data_folder(), [], []
for file in sorted((data / "sequences").iterdir()):
    symbols = "".join(file.read_text().split())
    auto, ctw = (dgprune.evaluate(model, symbols).bits_per_symbol for model in ("auto", "ctw:16"))
    gains.append(100 * (1 - auto / ctw))
    print(f"{file.stem}: auto {auto:.4f}, ctw:16 {ctw:.4f} bits a symbol, {gains[-1]:.2f}% lower")
print(f"mean {np.mean(gains):.2f}% lower, least {min(gains):.2f}%")

for file in sorted((data / "calgary").iterdir()):
    text = file.read_bytes()
    packed = pyppmd.compress(text, max_order=16, mem_size=256 << 20)
    rates.append((8 * dgprune.evaluate("auto", text).bits_per_symbol, 8 * len(packed) / len(text)))
    print(f"{file.name}: auto {rates[-1][0]:.3f}, PPMd {rates[-1][1]:.3f} bits a byte", flush=True)
print("mean: auto {:.3f}, PPMd {:.3f}".format(*np.mean(rates, axis=0)))
