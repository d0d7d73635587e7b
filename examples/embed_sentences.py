"""Makes a BERT model such as MiniLM go from token ids to a unit vector: embed_sentences.py MODEL OUT"""

import sys

import onnxc
from onnxc import steps

encoder = onnxc.edit(onnxc.load(sys.argv[1]), freeze={"token_type_ids": 0})
chain = encoder | steps.select(0) | steps.mean_pool("attention_mask") | steps.l2_normalize() | steps.output("embedding")
onnxc.optimize(chain.build()).save(sys.argv[2])
