"""Writes expected.json: what transformers and PEFT compute for the models of models.json, with the weights of seeded.ts."""

import json
import pathlib
import zlib

import peft
import torch
import transformers

HERE = pathlib.Path(__file__).parent
IDS = [(37 * i * i + 11 * i + 5) % 288 for i in range(21)]


def seeded(name, shape):
    state, values = zlib.crc32(name.encode()) % 2147483646 + 1, []
    for _ in range(shape.numel()):
        state = state * 48271 % 2147483647
        values.append(state / 2**30 - 1)
    values = torch.tensor(values, dtype=torch.float64).reshape(shape)
    return (1 + values / 2 if "norm" in name else values / 4).float()


def rounded(tensor):
    return [float(f"{value:.7g}") for value in tensor.flatten().tolist()]


def answers(config):
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**config))
    for name, weight in model.named_parameters():
        weight.data = seeded(name, weight.shape)
    ids = torch.tensor([IDS])
    result = {
        "shapes": {name: list(weight.shape) for name, weight in model.named_parameters()},
        "logits": rounded(model(ids).logits[0, ::4, ::48]),
        "greedy": model.generate(ids, max_new_tokens=12, do_sample=False)[0, len(IDS) :].tolist(),
    }
    model = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=6, target_modules=["k_proj", "down_proj"]))
    factors = {name.replace(".default", ""): weight for name, weight in model.named_parameters() if weight.requires_grad}
    for name, weight in factors.items():
        weight.data = seeded(name, weight.shape)
    loss = model(ids, labels=ids.masked_fill(torch.arange(len(IDS)) < 9, -100)).loss
    loss.backward()
    gradients = {name: rounded(weight.grad.flatten()[::37]) for name, weight in factors.items()}
    return result | {"factors": {name: list(weight.shape) for name, weight in factors.items()}, "loss": loss.item(), "gradients": gradients}


settings = json.loads((HERE / "models.json").read_text())
models = {name: answers(settings["shared"] | config) for name, config in settings["models"].items()}
(HERE / "expected.json").write_text(json.dumps({"ids": IDS, "models": models}, separators=(",", ":")) + "\n")
