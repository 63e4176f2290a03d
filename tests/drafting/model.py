"""Downloads the model, and writes it in the format that llama.cpp reads."""

import json
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download
from safetensors import deserialize

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def downloaded(name):
    return Path(hf_hub_download(NAME, name)).read_bytes()


def write_gguf(path):
    config = json.loads(downloaded("config.json"))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, config)
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokenizer(writer, config):
    tokenizer = json.loads(downloaded("tokenizer.json"))
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(downloaded("tokenizer_config.json"))["chat_template"])


def add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in deserialize(downloaded("model.safetensors")):
        # A bfloat16 is the upper half of a float32.
        halves = numpy.frombuffer(stored["data"], numpy.uint16).astype(numpy.uint32)
        weights = (halves << 16).view(numpy.float32).reshape(stored["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head, where transformers pairs its two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        stored_as = numpy.float16 if weights.ndim == 2 else numpy.float32
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights.astype(stored_as))
