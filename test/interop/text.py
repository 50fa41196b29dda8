"""Writes seeded language models for text.test.ts, and says what transformers, PEFT and llama.cpp make of them."""

import functools
import json
import pathlib
import shutil
import subprocess
import sys

import gguf
import numpy as np
import peft
import tokenizers
import torch
import transformers


def llama_cpp(program, *args, text=None):
    command = [pathlib.Path(sys.executable).with_name(f"llama-{program}"), *map(str, args)]
    return subprocess.run(command, input=text and text.encode(), capture_output=True, check=True).stdout.decode(errors="replace")


def write_folder(folder, config, tokenizer):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**config))
    for name, weight in model.named_parameters():
        weight.data = 1 + torch.randn_like(weight) / 5 if "norm" in name else torch.randn_like(weight) / 12
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="20MB")
    shutil.copytree(tokenizer, folder, dirs_exist_ok=True)


def add_vocabulary(writer, folder, size, splitting):
    definition = json.loads((folder / "tokenizer.json").read_text())
    kinds = gguf.TokenType
    tokens = [(f"[PAD{i}]", kinds.UNUSED) for i in range(size)]
    for token, i in definition["model"]["vocab"].items():
        tokens[i] = token, kinds.BYTE if not splitting and token.startswith("<0x") else kinds.NORMAL
    for added in definition["added_tokens"]:
        tokens[added["id"]] = added["content"], kinds.CONTROL if added["special"] else kinds.USER_DEFINED
    writer.add_tokenizer_model("gpt2" if splitting else "llama")
    writer.add_tokenizer_pre(splitting or "default")
    writer.add_token_list([token for token, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    if not splitting:
        # SentencePiece lists its pieces by falling score, except for runs of spaces, which come last.
        writer.add_token_scores([-1e9 if set(token) == {"▁"} else -float(i) for i, (token, _) in enumerate(tokens)])
    gguf.SpecialVocab(folder, load_merges=bool(splitting)).add_to_gguf(writer)


def write_gguf(folder, path, splitting, kind):
    """conda-forge's llama.cpp comes without its converter, so this writes the floats that llama-quantize then packs."""
    folder, model = pathlib.Path(folder), opened(folder)
    config, rotary = model.config, model.model.rotary_emb
    family = "llama" if config.model_type == "mistral" else config.model_type
    writer = gguf.GGUFWriter(f"{path}.floats", family)
    head_size = 2 * len(rotary.inv_freq)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    rope = config.rope_parameters
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "llama3":
        plain = rope["rope_theta"] ** -(torch.arange(0, head_size, 2) / head_size)
        writer.add_tensor("rope_freqs.weight", (plain / rotary.inv_freq).numpy())
    if rope["rope_type"] == "yarn":
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(rope["factor"])
        writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])
    add_vocabulary(writer, folder, config.vocab_size, splitting)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config.num_hidden_layers)
    for name, weight in model.named_parameters():
        values = weight.detach().numpy()
        if family == "llama" and ("q_proj" in name or "k_proj" in name):
            values = values.reshape(-1, 2, head_size // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    llama_cpp("quantize", f"{path}.floats", path, kind)
    return sorted({tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors})


def split_gguf(path, prefix):
    llama_cpp("gguf-split", "--split-max-tensors", 9, "--no-tensor-first-split", path, prefix)


@functools.lru_cache(maxsize=1)
def unpacked(path):
    return transformers.AutoModelForCausalLM.from_pretrained(path.parent, gguf_file=path.name, dtype=torch.float32).state_dict()


def opened(folder, path=None):
    """With a path, the weights are those of that GGUF file, as transformers unpacks them."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    # The tests compare as many tokens as they ask for.
    model.generation_config.eos_token_id = None
    if path:
        model.load_state_dict(unpacked(pathlib.Path(path)))
    return model


@torch.no_grad()
def transformers_answers(folder, path, ids, count):
    model, ids = opened(folder, path), torch.tensor([ids])
    greedy = model.generate(ids, max_new_tokens=count, do_sample=False)[0, ids.shape[1] :]
    return {"logits": model(ids).logits[0, -1], "greedy": greedy.tolist()}


def llama_cpp_answers(path, text):
    results = pathlib.Path(f"{path}.results")
    exact = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off", "--ctx-size", 256]
    llama_cpp("debug", "--model", path, "--prompt", text, "--save-logits", "--logits-output-dir", results, *exact)
    [tokens] = results.glob("*-tokens.bin")
    logits = np.fromfile(str(tokens).replace("-tokens.bin", ".bin"), np.float32)
    return {"ids": np.fromfile(tokens, np.int32).tolist(), "logits": logits}


def token_ids(folder, path, texts, chat):
    library = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    options = ["--model", path, "--stdin", "--ids", "--no-escape", "--log-disable"]
    return {
        "folder": [library.encode(text).ids for text in texts],
        "gguf": [json.loads(llama_cpp("tokenize", *options, text=text)) for text in texts],
        "chat": tokenizer.chat_template and tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False),
    }


def write_adapter(folder, adapter):
    config = peft.LoraConfig(r=4, lora_alpha=12, target_modules="all-linear", init_lora_weights=False, rank_pattern={"k_proj": 2})
    peft.get_peft_model(opened(folder), config).save_pretrained(adapter)


def peft_answers(folder, path, adapter, ids, labels):
    model = peft.PeftModel.from_pretrained(opened(folder, path), adapter, is_trainable=True).double()
    loss = model(torch.tensor([ids]), labels=torch.tensor([labels])).loss
    loss.backward()
    return {"loss": loss.item(), "gradients": {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}}
