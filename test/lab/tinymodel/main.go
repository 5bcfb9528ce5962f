// Command tinymodel writes a deterministic, tiny llama-architecture GGUF that
// real engines (llama-server, Ollama) load and serve. Its text is nonsense but
// predictable: greedy decoding walks internal/workload/words in order and never stops.
// A prompt ending in " halt" yields EOS at once; one ending in " euro" yields
// the three byte tokens of "€".
package main

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/pairsweep/pairsweep/internal/workload/words"
)

const (
	ggufU32, ggufI32, ggufF32, ggufBool, ggufString, ggufArray = 4, 5, 6, 7, 8, 9 // value types
	tokNormal, tokUnknown, tokControl, tokByte                 = 1, 2, 3, 6       // token types
	alignment                                                  = 32
)

//go:embed chat.jinja
var chatTemplate string

// buffer encodes GGUF's little-endian values and length-prefixed strings.
type buffer struct{ bytes.Buffer }

func (b *buffer) put(values ...any) {
	for _, value := range values {
		switch x := value.(type) {
		case string:
			b.put(uint64(len(x)), []byte(x))
		case []string:
			for _, s := range x {
				b.put(s)
			}
		case int:
			b.put(uint32(x))
		default:
			if err := binary.Write(b, binary.LittleEndian, x); err != nil {
				panic(err) // only a type with no fixed size can fail
			}
		}
	}
}

func (b *buffer) pad() { b.Write(make([]byte, -b.Len()&(alignment-1))) }

func build(seed uint64, dim, ff, layers, heads, ctx int) []byte {
	var meta, index, data, out buffer
	var nMeta, nTensors uint64
	set := func(key string, value ...any) { nMeta++; meta.put(key); meta.put(value...) }
	tensor := func(name string, weights []float32, shape ...uint64) {
		nTensors++
		index.put(name+".weight", len(shape), shape, 0 /* F32 */, uint64(data.Len()))
		data.put(weights)
		data.pad()
	}
	rng := rand.NewPCG(seed, 0)
	signs := func(n int, scale float32) []float32 { // ±scale: the same bytes on every platform
		w := make([]float32, n)
		for i := range w {
			w[i] = scale * float32(int(rng.Uint64()>>63)*2-1)
		}
		return w
	}
	matrix := func(name string, in, out int) { tensor(name, signs(in*out, 1.0/64), uint64(in), uint64(out)) }
	norm := func(name string) {
		ones := make([]float32, dim)
		for i := range ones {
			ones[i] = 1
		}
		tensor(name, ones, uint64(dim))
	}

	v := newVocab()
	n := len(v.text)
	set("general.architecture", ggufString, "llama")
	set("general.file_type", ggufU32, 0)
	set("llama.context_length", ggufU32, ctx)
	set("llama.embedding_length", ggufU32, dim)
	set("llama.feed_forward_length", ggufU32, ff)
	set("llama.block_count", ggufU32, layers)
	set("llama.attention.head_count", ggufU32, heads)
	set("llama.attention.head_count_kv", ggufU32, heads)
	set("llama.attention.layer_norm_rms_epsilon", ggufF32, float32(1e-5))
	set("tokenizer.ggml.model", ggufString, "llama")
	set("tokenizer.ggml.tokens", ggufArray, ggufString, uint64(n), v.text)
	set("tokenizer.ggml.scores", ggufArray, ggufF32, uint64(n), make([]float32, n))
	set("tokenizer.ggml.token_type", ggufArray, ggufI32, uint64(n), v.kinds)
	set("tokenizer.ggml.bos_token_id", ggufU32, v.id["<s>"])
	set("tokenizer.ggml.eos_token_id", ggufU32, v.id["</s>"])
	set("tokenizer.ggml.add_bos_token", ggufBool, true)
	set("tokenizer.ggml.add_space_prefix", ggufBool, false)
	set("tokenizer.chat_template", ggufString, chatTemplate)

	// The layers barely disturb the residual stream, so giving token b the
	// embedding of token a as its output row makes b follow a. All other rows
	// stay zero and never win.
	embed, output := signs(n*dim, 1), make([]float32, n*dim)
	follow := func(a, b int) { copy(output[b*dim:], embed[a*dim:(a+1)*dim]) }
	for i := range words.Count {
		follow(firstWordID+i, firstWordID+(i+1)%words.Count)
	}
	// A chat's prompt ends in a line break, which leads to the first word as the last word does.
	copy(embed[v.id["<0x0A>"]*dim:], embed[(firstWordID+words.Count-1)*dim:][:dim])
	for _, chain := range []string{"▁halt </s>", "▁euro <0xE2> <0x82> <0xAC>"} {
		for t := strings.Fields(chain); len(t) > 1; t = t[1:] {
			follow(v.id[t[0]], v.id[t[1]])
		}
	}
	tensor("token_embd", embed, uint64(dim), uint64(n))
	tensor("output", output, uint64(dim), uint64(n))
	norm("output_norm")
	for l := range layers {
		blk := fmt.Sprintf("blk.%d.", l)
		norm(blk + "attn_norm")
		for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
			matrix(blk+name, dim, dim)
		}
		norm(blk + "ffn_norm")
		matrix(blk+"ffn_gate", dim, ff)
		matrix(blk+"ffn_up", dim, ff)
		matrix(blk+"ffn_down", ff, dim)
	}

	out.put([]byte("GGUF"), 3, nTensors, nMeta, meta.Bytes(), index.Bytes())
	out.pad()
	return append(out.Bytes(), data.Bytes()...)
}

func main() {
	path := flag.String("o", "tiny.gguf", "output file")
	seed := flag.Uint64("seed", 1, "weight seed")
	dim := flag.Int("dim", 64, "embedding width")
	ff := flag.Int("ff", 2048, "feed-forward width: scales the cost of a token")
	layers := flag.Int("layers", 2, "transformer blocks")
	heads := flag.Int("heads", 1, "attention heads")
	ctx := flag.Int("ctx", 32768, "context length")
	flag.Parse()
	if err := os.WriteFile(*path, build(*seed, *dim, *ff, *layers, *heads, *ctx), 0o644); err != nil {
		log.Fatal(err)
	}
}
