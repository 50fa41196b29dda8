"""Exports well-known networks from PyTorch with seeded weights. The benchmark runs it too: python onnx_exports.py FOLDER NAME..."""

import sys

import onnx
import onnx_ir.schemas  # PyTorch's dynamo exporter uses this without importing it.
import torch
import torchvision
import transformers as hf
from onnx_runtime import run_model
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer


class FirstOutput(torch.nn.Module):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, *inputs):
        return self.net(*inputs)[0]


def network(name, is_full):
    """Gives the module and its inputs. The full sizes are those of ResNet-18, ViT-Tiny, MiniLM and Whisper-Tiny."""
    torch.manual_seed(0)
    sized = lambda full, small: full if is_full else small
    image = {"pixels": torch.randn(1, 3, *[sized(224, 64)] * 2)}
    widths = lambda width, layers, heads: {
        "hidden_size": sized(width, 32), "intermediate_size": sized(4 * width, 64), "num_hidden_layers": sized(layers, 2), "num_attention_heads": sized(heads, 4),
    }
    if name in ("resnet18", "mobilenet_v3_small"):
        return torchvision.models.get_model(name), image
    if name == "vit":
        return FirstOutput(hf.ViTModel(hf.ViTConfig(image_size=sized(224, 64), **widths(192, 12, 3)), add_pooling_layer=False)), image
    if name == "bert":
        length, config = sized(128, 9), hf.BertConfig(vocab_size=sized(30522, 99), **widths(384, 6, 12))
        mask = (torch.arange(length) < length - 2).long()[None]
        return FirstOutput(hf.BertModel(config, add_pooling_layer=False)), {"ids": torch.randint(1, 99, (1, length)), "mask": mask}
    frames = sized(1500, 20)
    config = hf.WhisperConfig(d_model=sized(384, 32), encoder_layers=sized(4, 2), encoder_attention_heads=sized(6, 4), encoder_ffn_dim=sized(1536, 64), max_source_positions=frames)
    return FirstOutput(hf.models.whisper.modeling_whisper.WhisperEncoder(config)), {"features": torch.randn(1, 80, 2 * frames)}


def export(path, name, is_dynamo=False, is_full=False):
    """Gives the inputs, the output, and the gradients of the sum of its sines."""
    module, inputs = network(name, is_full)
    module.eval()
    # An exporter stores equal weights once, and new biases and norms are all equal.
    for value in module.state_dict().values():
        if value.dim() == 1 and value.is_floating_point():
            value += 0.1 * torch.rand_like(value)
    axes = None if is_dynamo else {key: {0: "batch"} for key in inputs}
    torch.onnx.export(module, tuple(inputs.values()), path, input_names=list(inputs), output_names=["y"], dynamo=is_dynamo, dynamic_axes=axes, do_constant_folding=is_full, verbose=False)
    sources = {**{key: x.requires_grad_() for key, x in inputs.items() if x.is_floating_point()}, **dict(module.named_parameters())}
    y = module(*inputs.values())
    y.sin().sum().backward()
    gradients = {key: x.grad.numpy() for key, x in sources.items() if x.grad is not None}
    return [{key: x.detach().numpy() for key, x in inputs.items()}, {"y": y.detach().numpy()}, gradients]


def convert(source, path, kind, inputs):
    """Makes one of the variants that people publish, and gives ONNX Runtime's output."""
    if kind == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
    elif kind in ("QDQ", "QOperator"):
        batches = iter([inputs])
        reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda _: next(batches, None)})()
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(source, path, reader, quantization.QuantFormat[kind], per_channel=True, activation_type=unsigned, weight_type=unsigned)
    elif kind == "four bits":
        quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32)
        quantizer.process()
        quantizer.model.save_model_to_file(path, True)
    elif kind == "float16":
        onnx.save(float16.convert_float_to_float16(onnx.load(source)), path)
    else:
        optimizer.optimize_model(source, "bert", num_heads=4, hidden_size=32, opt_level=0).save_model_to_file(path)
    return run_model(path, inputs)


def export_detector(path):
    torch.manual_seed(0)
    options = {"min_size": 96, "max_size": 96, "rpn_post_nms_top_n_test": 20, "box_score_thresh": 0.0, "box_detections_per_img": 5}
    net = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights_backbone=None, num_classes=3, **options)
    image = torch.rand(3, 80, 96)
    # One pass in training gives the batch norms statistics, without which every box has the same score.
    for norm in net.modules():
        norm.momentum = 1.0
    net.backbone(torch.randn(4, 3, 96, 96))
    torch.onnx.export(net.eval(), ([image],), path, input_names=["image"], output_names=["boxes", "labels", "scores"], dynamo=False)
    return [{"image": image.numpy()}, run_model(path, {"image": image.numpy()})]


if __name__ == "__main__":
    for each in sys.argv[2:]:
        export(f"{sys.argv[1]}/{each}.onnx", each, is_full=True)
