package engines

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

func describe(s rows.Serveline) string {
	return strings.Join([]string{
		s.Engine, string(s.Model), textOrEmpty(s.Version), textOrEmpty(s.PrefixCache),
		textOrEmpty(s.CapacityTokens), textOrEmpty(s.Context), textOrEmpty(s.Slots), textOrEmpty(s.OnCard),
	}, "|")
}

func TestDetectionAndRequests(t *testing.T) {
	const sampling = `"temperature":0,"presence_penalty":0,"frequency_penalty":0`
	const standard = sampling +
		`,"model":"tiny","max_tokens":3,"prompt":" a \"b\"\n","stream":true,"stream_options":{"include_usage":true}`
	for _, c := range []struct {
		server             *fake
		serveline, request string
	}{
		{fakeVLLM(), "vllm|tiny|0.10.2|true|65536|16384||",
			`{` + standard + `,"ignore_eos":true,"repetition_penalty":1,"skip_special_tokens":false}`},
		{fakeLlama(), "llamacpp|tiny|b1-3c585b3|||4096|2|", `{` + standard + `,"ignore_eos":true,"repeat_penalty":1}`},
		{fakeOpenAI(), "openai|tiny||||||", `{` + standard + `,"ignore_eos":true,"skip_special_tokens":false}`},
		{fakeOllama(), "ollama|tiny:latest|0.24.0|true||4096||false",
			`{"model":"tiny:latest","prompt":" a \"b\"\n","stream":true,"raw":true,` +
				`"truncate":false,"shift":false,"keep_alive":"30m","options":{"num_predict":3,"repeat_penalty":1,` +
				sampling + `}}`},
	} {
		root := c.server.serve(t)
		for _, pasted := range []string{
			root, root + "/", root + "/v1/", root + "/v1/chat/completions", strings.TrimPrefix(root, "http://"),
		} {
			e := boot(t, prereg.Arm{URL: pasted}, Options{})
			equal(t, pasted, describe(e.Serveline()), c.serveline)
			equal(t, "port", fmt.Sprint("http://127.0.0.1:", e.Port()), root)
			equal(t, "outcome", send(t, e, loadgen.Prompt{Text: " a \"b\"\n", MaxOutputTokens: 3}).Outcome, rows.OK)
			sent := c.server.got(e.route())
			var got, want any
			must(t, json.Unmarshal([]byte(sent[len(sent)-1]), &got))
			must(t, json.Unmarshal([]byte(c.request), &want))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("sent %v, want %v", got, want)
			}
			wantAlive(t, e)
			if e.Gone() != nil || e.PID() != 0 {
				t.Error("an engine given by URL is not ours to watch")
			}
		}
	}
}

func TestWrongURLKeyOrModel(t *testing.T) {
	with := func(route string, status int, body string) string {
		f := fakeOpenAI()
		f.page(route, status, body)
		return f.serve(t)
	}
	closed := httptest.NewServer(nil)
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	moved := newFake(nil)
	moved.handle("/v1/models", http.RedirectHandler("/login?token=hunter2", http.StatusFound).ServeHTTP)
	t.Setenv("ENGINE_KEY", "hunter2")
	cases := []struct {
		arm  prereg.Arm
		want string
	}{
		{prereg.Arm{URL: strings.Replace(closed.URL, "//", "//me:hunter2@", 1) + "?key=hunter2"},
			"that the engine is running"},
		{prereg.Arm{URL: "http://me:hunter2@[bad"}, "not an http or https URL"},
		{prereg.Arm{URL: untrusted.URL}, "SSL_CERT_FILE"},
		{prereg.Arm{URL: moved.serve(t)}, "redirects are not followed"},
		{prereg.Arm{URL: newFake(nil).serve(t)}, "an engine's root"},
		{prereg.Arm{URL: with("/v1/models", 200, "<html>")}, "an engine's root"},
		{prereg.Arm{URL: with("/v1/models", 401, `{"error":"Unauthorized"}`)}, "it wants a key"},
		{prereg.Arm{URL: with("/v1/completions", 401, `{"error":{"message":"bad key hunter2"}}`),
			APIKeyEnv: "ENGINE_KEY"}, "check the key in ENGINE_KEY"},
		{prereg.Arm{URL: closed.URL, APIKeyEnv: "UNSET_ENGINE_KEY"}, "UNSET_ENGINE_KEY is not set"},
		{prereg.Arm{URL: closed.URL, APIKeyEnv: "sk-hunter2"}, "is not set"},
		{prereg.Arm{URL: with("/v1/models", 503, `{"error":{"message":"Loading model"}}`)}, "once it has loaded"},
		{prereg.Arm{URL: with("/v1/models", 200, `{"data":[{"id":"a"},{"id":"b"}]}`)},
			`name one as the model: "a", "b"`},
		{prereg.Arm{URL: with("/v1/models", 200, `{"data":null}`)}, "serves no model"},
		{prereg.Arm{URL: fakeLlama().serve(t), Model: "huge"}, `no model "huge"; it serves "tiny"`},
		{prereg.Arm{URL: fakeOllama().serve(t), Engine: "vllm"}, "it is ollama"},
		{prereg.Arm{URL: fakeVLLM().serve(t), Engine: "sim"}, "it is vllm"},
		{prereg.Arm{URL: fakeOllama().serve(t), PrefixCache: "off"}, "use defeated"},
	}
	closed.Close() // only now, or one of the other servers could be given its port
	for _, c := range cases {
		_, err := Boot(t.Context(), c.arm, Options{})
		wantError(t, err, fault.BadInput, c.want, "!hunter2", "!\n")
	}
}

// Go reads its proxies and its trusted certificates once, so each takes a process of its own.
func TestProxiesAndTLS(t *testing.T) {
	proxy := fakeVLLM()
	t.Setenv("HTTP_PROXY", proxy.serve(t))
	t.Setenv("NO_PROXY", "other.test")
	startOwner(t, prereg.Arm{URL: "http://engine.test"}, "run")
	equal(t, "requests through the proxy", len(proxy.got("/version")), 1)

	if runtime.GOOS == "darwin" {
		t.Skip("macOS takes its certificates from the keychain")
	}
	f := fakeVLLM()
	server := httptest.NewTLSServer(f)
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("SSL_CERT_FILE", writeFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(certificate)))
	startOwner(t, prereg.Arm{URL: server.URL}, "run")
	equal(t, "requests over TLS", len(f.got("/version")), 1)
}

func TestAGatewayIsTakenForWhatTheArmSays(t *testing.T) {
	f := newFake(map[string]string{
		"/llm/v1/completions": captured("vllm/completions_details_warm"), "/llm/metrics": "envoy_up 1\n",
	})
	e := boot(t, prereg.Arm{URL: f.serve(t) + "/llm/v1", Engine: "vllm", Model: "tiny", PrefixCache: "off"}, Options{})
	equal(t, "reply", summary(send(t, e, ids(2, 3))), "ok length 64/3/48")
	contains(t, f.got("/llm/v1/completions")[2], `"prompt":[1000,1001]`)
	wantGate(t, e.ReadBack(), rows.GateUnavailable, false, "prefix_cache")
	wantAlive(t, e)
	if counters, err := e.Counters(t.Context()); counters != nil || err != nil {
		t.Errorf("counters %v: %v", counters, err)
	}
}

func TestReadBack(t *testing.T) {
	for _, c := range []struct {
		server   *fake
		arm      prereg.Arm
		result   string
		required bool
		reading  string
	}{
		{fakeVLLM(), prereg.Arm{Version: "v0.10.2", PrefixCache: "on", CapacityTokens: 65536, BlockSize: 16,
			Context: 16384, KVType: "auto"}, rows.GatePass, true, "capacity_tokens 65536"},
		{fakeVLLM(), prereg.Arm{PrefixCache: "defeated"}, rows.GatePass, true, "nothing is stated"},
		{fakeVLLM(), prereg.Arm{PrefixCache: "off"}, rows.GateFail, true, "prefix_cache is on, not off"},
		{fakeVLLM(), prereg.Arm{CapacityTokens: 65552, Version: "0.10"}, rows.GateFail, true,
			"version is 0.10.2, not 0.10; capacity_tokens is 65536, not 65552"},
		{fakeOllama(), prereg.Arm{PrefixCache: "on", Model: "TINY"}, rows.GatePass, true, "prefix_cache on"},
		{fakeOllama(), prereg.Arm{Context: 8192}, rows.GateFail, true, "context is 4096"},
		{fakeOllama(), prereg.Arm{Quantization: "Q4_K_M"}, rows.GateUnavailable, true, "cannot be read"},
		{fakeOllama(), prereg.Arm{Pins: prereg.Pins{ManifestDigest: "abc"}}, rows.GateFail, true, "manifest_digest"},
		{fakeLlama(), prereg.Arm{PrefixCache: "on"}, rows.GateUnavailable, false, "prefix_cache"},
		{fakeOpenAI(), prereg.Arm{PrefixCache: "on", Context: 10}, rows.GateUnavailable, true, "context"},
	} {
		c.arm.URL = c.server.serve(t)
		wantGate(t, boot(t, c.arm, Options{}).ReadBack(), c.result, c.required, c.reading)
		if c.arm.Context == 8192 {
			contains(t, c.server.got("/api/generate")[0], `"num_ctx":8192`)
		}
	}
}

func TestUsableTokens(t *testing.T) {
	for total, want := range map[string]int{"None": 65536, "65552": 65536, "65031": 65536, "16388": 16384} {
		config := vllmCache{"num_gpu_blocks": "4097", "block_size": "16", "kv_cache_size_tokens": total}
		equal(t, "with a total of "+total, *config.usableTokens(1000), want)
	}
}

func TestCounters(t *testing.T) {
	f := fakeVLLM()
	e := boot(t, prereg.Arm{URL: f.serve(t)}, Options{})
	for page, want := range map[string]string{
		captured("vllm/metrics"): "128 48 128 0 2", // with old names and _created beside the new
		"vllm:prefix_cache_queries_total{engine=\"0\"} 10\nvllm:prefix_cache_queries_total{engine=\"1\"} 5\n" +
			"vllm:prefix_cache_hits_created 1.7e9\n# HELP x a\n# HELP x a\nx -nan\nvllm:num_requests_running 1\n" +
			"vllm:num_requests_waiting 2": "15   3 2",
		"vllm:gpu_prefix_cache_queries_total 9\nvllm:gpu_prefix_cache_hits_total 4\nvllm:prompt_tokens_total " +
			"NaN\n": "9 4   2",
	} {
		f.page("/metrics", 200, page)
		c, err := e.Counters(t.Context())
		must(t, err)
		equal(t, "counters", fmt.Sprintf("%s %s %s %s %d", textOrEmpty(c.QueriesTokens), textOrEmpty(c.HitsTokens),
			textOrEmpty(c.PromptTokens), textOrEmpty(c.InFlight), len(c.Lines)), want)
	}
	for status, fails := range map[int]bool{404: false, 501: false, 500: true, 200: true} {
		f.page("/metrics", status, "vllm:prompt_tokens_total twelve\n")
		if c, err := e.Counters(t.Context()); c != nil || (err != nil) != fails {
			t.Errorf("status %d: got %v, %v", status, c, err)
		}
	}
	c, err := boot(t, prereg.Arm{URL: fakeLlama().serve(t)}, Options{}).Counters(t.Context())
	must(t, err)
	equal(t, "llama.cpp's prompt and output totals", textOrEmpty(c.PromptTokens)+"/"+textOrEmpty(c.OutputTokens), "/22")
}

func TestAMissingCachedCountIsUnknownUntilToldOtherwise(t *testing.T) {
	f := fakeVLLM()
	e := boot(t, prereg.Arm{URL: f.serve(t)}, Options{})
	equal(t, "before", summary(send(t, e, ids(1, 3))), "ok length 64/3/")
	e.AssumeZeroCached()
	equal(t, "after", summary(send(t, e, ids(1, 3))), "ok length 64/3/0")
	f.page("/v1/completions", 200, `data: {"choices":[{"finish_reason":"stop"}]}`)
	equal(t, "with no usage", summary(send(t, e, ids(1, 3))), "ok stop //")
}

func TestAHandleSendsTheSameBytes(t *testing.T) {
	e := boot(t, prereg.Arm{URL: fakeVLLM().serve(t)}, Options{})
	e.AssumeZeroCached()
	other, err := e.Handle().Open(t.Context())
	must(t, err)
	equal(t, "body", string(other.Encode(ids(2, 3))), string(e.Encode(ids(2, 3))))
	equal(t, "reply", summary(send(t, other, ids(2, 3))), "ok length 64/3/0")
	other.CloseIdleConnections()
	_, err = Handle("").Open(t.Context())
	wantError(t, err, fault.Failed, "same release")
}

func TestOneAttempt(t *testing.T) {
	f := fakeVLLM()
	e := boot(t, prereg.Arm{URL: f.serve(t)}, Options{})
	trials := len(f.got("/v1/completions"))
	f.handle("/v1/completions", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	equal(t, "on a reused connection that drops", send(t, e, ids(1, 1)).Outcome, rows.NoConnection)
	f.handle("/v1/completions", http.RedirectHandler("/v1/completions", http.StatusTemporaryRedirect).ServeHTTP)
	equal(t, "redirected", send(t, e, ids(1, 1)).Status, 307)
	f.page("/v1/completions", 400, captured("vllm/err_too_long_stream"))
	reply := send(t, e, ids(1, 1))
	contains(t, reply.Outcome+reply.Err.Error(), rows.HTTPStatus, "maximum context length", "!{")
	equal(t, "requests", len(f.got("/v1/completions"))-trials, 3)
}

func TestTheAnswersLengthBoundsTheReply(t *testing.T) {
	for _, c := range []struct {
		server      *fake
		token, rest string
	}{
		{fakeVLLM(), "data: {}\n\n", captured("vllm/completions_details_cold")},
		{fakeOllama(), "{}\n", captured("ollama/0.24-generate")},
	} {
		e := boot(t, prereg.Arm{URL: c.server.serve(t)}, Options{})
		c.server.page(e.dialect.route, 200, strings.Repeat(c.token, 2000)+c.rest)
		equal(t, "2,000 of 2,003", send(t, e, loadgen.Prompt{Text: "a", MaxOutputTokens: 2003}).Outcome, rows.OK)
		equal(t, "2,000 of 3", send(t, e, loadgen.Prompt{Text: "a", MaxOutputTokens: 3}).Outcome, rows.Oversized)
	}
}

func TestConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fakeVLLM()
		o, dials, failure := f.dialed(t), atomic.Int32{}, error(nil)
		e := boot(t, prereg.Arm{URL: "http://engine.test"},
			Options{Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
				if dials.Add(1); failure != nil {
					return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", failure)}
				}
				return o.Dial(ctx, network, addr)
			}})
		equal(t, "port of a remote engine", e.Port(), 0)
		body, server := captured("vllm/completions_details_cold"), ""
		f.handle("/v1/completions", func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Second)
			w.Header().Set("Server", server)
			fmt.Fprint(w, body)
			equal(t, "compression asked for", r.Header.Get("Accept-Encoding"), "identity")
		})
		burst := func(n int) (newConnections int) {
			before, start := dials.Load(), time.Now()
			var wg sync.WaitGroup
			for range n {
				wg.Go(func() { equal(t, "outcome", send(t, e, ids(1, 3)).Outcome, rows.OK) })
			}
			wg.Wait()
			synctest.Wait()
			equal(t, "time, with no request waiting for another", time.Since(start), time.Second)
			return int(dials.Load() - before)
		}
		burst(300)
		equal(t, "new connections at once after", burst(300), 0)
		time.Sleep(4 * time.Second)
		equal(t, "new connections just before vLLM would close them", burst(1), 1)
		server = "llama.cpp"
		burst(1)
		burst(1)
		equal(t, "new connections to llama.cpp", burst(1), 1)

		for errno, want := range map[error]string{
			syscall.EMFILE: rows.ClientLimited, syscall.EADDRNOTAVAIL: rows.ClientLimited,
			syscall.ECONNREFUSED: rows.NoConnection,
		} {
			failure = errno
			equal(t, errno.Error(), send(t, e, ids(1, 3)).Outcome, want)
		}
		failure = syscall.EMFILE
		wantFault(t, e, rows.FaultClient)
	})
}

func TestAnEngineThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fakeVLLM()
		o, arm := f.dialed(t), prereg.Arm{URL: "http://engine.test"}
		e := boot(t, arm, o)
		hang := func(body string) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, body)
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}
		}
		f.handle("/v1/completions", hang(captured("vllm/completions_details_cold")))
		start := time.Now()
		reply := send(t, e, ids(1, 3))
		equal(t, "a reply left open after its end", fmt.Sprint(reply.Outcome, reply.End.Sub(start)), "ok0s")

		f.handle("/v1/completions", hang(""))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		equal(t, "a reply that ctx ended", e.Send(ctx, loadgen.Request{Body: e.Encode(ids(1, 3))}).Outcome,
			rows.NoConnection)
		if found := e.Check(ctx); found != nil {
			t.Errorf("an ended ctx was blamed on the engine: %v", found)
		}
		f.handle("/health", hang(""))
		wantFault(t, e, rows.FaultCrash, "within 10s")

		f.handle("/v1/models", hang(""))
		start = time.Now()
		wantError(t, func() error { _, err := Boot(t.Context(), arm, o); return err }(), fault.BadInput, "engine.test")
		equal(t, "time to give up", time.Since(start), 10*time.Second)
	})
}

func TestRestartsAndDeath(t *testing.T) {
	f := fakeVLLM()
	e := boot(t, prereg.Arm{URL: f.serve(t)}, Options{})
	f.page("/metrics", 200, "process_start_time_seconds 5\nvllm:prompt_tokens_total 500\n")
	wantFault(t, e, rows.FaultRestart, "start time")
	wantAlive(t, e)
	f.page("/metrics", 200, "vllm:prompt_tokens_total 3\n")
	wantFault(t, e, rows.FaultRestart, "went down")
	f.page("/health", 503, "/home/me/traceback")
	wantFault(t, e, rows.FaultUnavailable, "503", "!traceback")
	f.page("/health", 500, "/home/me/traceback")
	wantFault(t, e, rows.FaultCrash, "500", "!traceback")
}

func TestOllamaReloads(t *testing.T) {
	f := fakeOllama()
	e := boot(t, prereg.Arm{URL: f.serve(t)}, Options{})
	took := func(load, total time.Duration) {
		f.page("/api/generate", 200,
			fmt.Sprintf(`{"done":true,"done_reason":"stop","load_duration":%d,"total_duration":%d}`, load, total))
		send(t, e, trialPrompt())
	}
	took(300*time.Millisecond, time.Second)
	wantAlive(t, e)
	took(4*time.Second, 5*time.Second)
	wantFault(t, e, rows.FaultReload, "4.0 s")
	wantAlive(t, e)

	// The same wait, while another request was being served, is a queue.
	took(4*time.Second, 60*time.Second)
	took(100*time.Millisecond, 100*time.Second)
	wantAlive(t, e)

	// A burst explains the wait for its own lookups, and no more.
	for range 40 {
		took(4*time.Second, 5*time.Second)
	}
	wantAlive(t, e)
	for range 40 {
		took(20*time.Second, 21*time.Second)
	}
	wantFault(t, e, rows.FaultReload, "20.0 s")

	f.page("/api/ps", 200, `{"models":[]}`)
	wantFault(t, e, rows.FaultReload, "unloaded")
}

func TestPrepareByURLLoadsNothing(t *testing.T) {
	f := fakeOllama()
	pins, err := Prepare(t.Context(), prereg.Arm{URL: f.serve(t)}, Options{})
	must(t, err)
	equal(t, "digest", pins.ManifestDigest[:8], "e2416612")
	equal(t, "loads", len(f.got("/api/generate")), 0)
	wantError(t, Reachable(t.Context(), prereg.Arm{URL: f.serve(t), Model: "other"}), fault.BadInput, "tiny:latest")
}
