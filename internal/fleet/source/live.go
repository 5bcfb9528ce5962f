// Package source gets readings of a fleet: from its endpoints, from saved
// scrapes or from Prometheus. It also reads files of per-request records.
package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/fleet"
	"github.com/pairsweep/pairsweep/internal/fleet/kube"
	"github.com/pairsweep/pairsweep/internal/fleet/metrics"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// roleLabel is how llm-d marks a pod that only prefills or only decodes.
const roleLabel = "llm-d.ai/role"

// Live reads a fleet's own endpoints.
type Live struct {
	spec    prereg.Fleet
	web     *Web
	cluster *kube.Client
	// RouterToken and ServerToken are sent as bearers, each to its own side alone.
	RouterToken, ServerToken string
	// Tell, if set, is told once where each name points.
	Tell func(string)
	told sync.Map
	// withIndex adds the health of each router's index. A run leaves it out, since it names pods.
	withIndex bool
}

// NewLive sends nothing yet.
func NewLive(spec prereg.Fleet, web *Web) (l *Live, err error) {
	l = &Live{spec: spec, web: web}
	if pods := spec.Pods; pods != nil {
		l.cluster, err = kube.Connect(pods.Kubeconfig, pods.Context)
	}
	return l, err
}

type endpoint struct {
	name, role, url string
	router          bool
	restarts        *int
}

func (l *Live) endpoints(ctx context.Context) (list []endpoint, err error) {
	for _, group := range []struct {
		name, role string
		urls       []string
	}{{"router", "", l.spec.Routers}, {"server", "", l.spec.Servers}, {"prefiller", fleet.Prefill, l.spec.Prefillers}} {
		for i, url := range group.urls {
			list = append(list, endpoint{name: fmt.Sprint(group.name, i+1), role: group.role, url: url, router: group.name == "router"})
		}
	}
	if l.cluster == nil {
		return list, nil
	}
	defer l.cluster.CloseIdle()
	want := l.spec.Pods
	pods, err := l.cluster.Pods(ctx, want.Namespace, want.Selector)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(p kube.Pod) bool { return p.Phase != "Running" || p.Deleting || p.IP == "" })
	if len(pods) == 0 || len(pods) > prereg.MaxServers {
		return nil, fault.BadInput.Errorf("the selector %q matches %d running pods, and a fleet has from 1 to %d", want.Selector, len(pods), prereg.MaxServers)
	}
	for _, p := range pods {
		port := want.Port
		if port == 0 && len(p.Ports) != 1 {
			return nil, fault.BadInput.Errorf("a pod of the fleet declares %d ports: state the one that serves its metrics", len(p.Ports))
		} else if port == 0 {
			port = p.Ports[0]
		}
		e := endpoint{name: fmt.Sprintf("pod-%.4x", sha256.Sum256([]byte(p.UID))), url: "http://" + net.JoinHostPort(p.IP, strconv.Itoa(port)), restarts: &p.Restarts}
		e.role = fleet.RoleOf(p.Labels[roleLabel])
		list = append(list, e)
	}
	return list, nil
}

// Read scrapes every endpoint at once. One that does not answer is in the reading
// with no totals, and its cause is in silent. err is for a fleet that cannot be found.
func (l *Live) Read(ctx context.Context) (reading rows.FleetCounters, silent, err error) {
	list, err := l.endpoints(ctx)
	if err != nil {
		return reading, nil, err
	}
	scrapes, errs := make([]rows.Scrape, len(list)), make([]error, len(list))
	var wg sync.WaitGroup
	for i, e := range list {
		if _, told := l.told.LoadOrStore(e.name, true); !told && l.Tell != nil {
			l.Tell(e.name + " is " + shown(e.url))
		}
		wg.Go(func() {
			if scrapes[i], errs[i] = l.scrape(ctx, e); errs[i] != nil {
				scrapes[i], errs[i] = rows.Scrape{Name: e.name}, fmt.Errorf("%s at %s: %w", e.name, shown(e.url), errs[i])
			}
			scrapes[i].Role = e.role
		})
	}
	wg.Wait()
	reading = rows.FleetCounters{Servers: []rows.Scrape{}, Routers: []rows.Scrape{}}
	for i, e := range list {
		if e.router {
			reading.Routers = append(reading.Routers, scrapes[i])
		} else {
			reading.Servers = append(reading.Servers, scrapes[i])
		}
	}
	return reading, errors.Join(errs...), ctx.Err()
}

func (l *Live) scrape(ctx context.Context, e endpoint) (rows.Scrape, error) {
	token := l.ServerToken
	if e.router {
		token = l.RouterToken
	}
	text, err := l.web.get(ctx, strings.TrimSuffix(strings.TrimRight(e.url, "/"), "/metrics")+"/metrics", token, scrapeTimeout)
	if err != nil {
		return rows.Scrape{}, err
	}
	page, err := metrics.Parse(text, fleet.Names()...)
	if err != nil {
		return rows.Scrape{}, err
	}
	if e.router { // one that has served nothing may have no series yet
		s, _ := fleet.ReadRouter(e.name, page)
		if l.withIndex {
			fleet.ReadIndex(s, page)
			s.Gauges[fleet.ReadAt] = unixSeconds(time.Now())
		}
		return s, nil
	}
	s, ok := fleet.ReadServer(e.name, page)
	if !ok {
		return s, errors.New("its page has no vLLM or SGLang metrics")
	}
	if e.restarts != nil {
		s.Gauges[fleet.Restarts] = float64(*e.restarts)
	}
	return s, nil
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
