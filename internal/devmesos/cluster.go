// Package devmesos starts a Mesos cluster on loopback for development and
// tests: the stand-in of package localmesos, or real Mesos, behind one API.
package devmesos

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/berth/berth/internal/localmesos"
)

// Config describes a cluster.
type Config struct {
	// Dir holds all of the cluster's state. It is made if it is missing.
	Dir string
	// Port is the master's, or zero for any free one.
	Port   int
	Agents []Agent
	// Bin is a folder with the real mesos-master and mesos-agent, or empty for the stand-in.
	Bin string
	// NoExec makes tasks run and pass their checks at once, with no process.
	// Only the stand-in can do that.
	NoExec bool
	// Credentials maps principals to secrets. If there are any, the scheduler
	// and operator APIs demand basic authentication.
	Credentials map[string]string
	// Log may be nil.
	Log *slog.Logger
}

// Cluster is a running master with its agents.
type Cluster struct {
	master string
	stop   func() error
}

// backend is either kind of Mesos.
type backend interface {
	Address() string
	Stop() error
}

// Start returns once every agent is registered. ctx bounds only the start.
//
// Starting on a Dir that was used before is like rebooting every machine:
// tasks have ended, while reservations, volumes and agent IDs remain. Whatever
// an earlier owner left running is ended first.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	if err := errors.Join(ctx.Err(), cfg.validate()); err != nil {
		return nil, err
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	var err error
	if cfg.Dir, err = resolveDir(cfg.Dir); err != nil {
		return nil, err
	}
	// The lock is what makes it safe to end every process that names the directory.
	lock := flock.New(filepath.Join(cfg.Dir, "mesos.lock"))
	if held, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, fmt.Errorf("another Mesos cluster is running in %s", cfg.Dir)
	}
	b, err := startBackend(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &Cluster{master: b.Address(), stop: sync.OnceValue(func() error { return errors.Join(b.Stop(), lock.Unlock()) })}, nil
}

// Master returns the master's host:port.
func (c *Cluster) Master() string { return c.master }

// Stop ends every process of the cluster, tasks and executors included. It
// keeps reservations and volumes, and may be called more than once.
func (c *Cluster) Stop() error { return c.stop() }

func (cfg *Config) validate() error {
	switch {
	case cfg.Dir == "":
		return errors.New("a Mesos cluster needs a directory")
	case cfg.Port < 0 || cfg.Port > math.MaxUint16:
		return fmt.Errorf("%d is not a port", cfg.Port)
	case cfg.NoExec && cfg.Bin != "":
		return errors.New("real Mesos always runs its tasks: no-exec needs the stand-in")
	}
	for principal, secret := range cfg.Credentials {
		if principal == "" || strings.Contains(principal+secret, ":") {
			return errors.New("a principal cannot be empty, and Mesos takes no colon in it or in its secret")
		}
	}
	return nil
}

// resolveDir gives the directory one spelling, since leftover processes are found by it.
func resolveDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func startBackend(ctx context.Context, cfg Config) (backend, error) {
	kind := "the stand-in"
	var programs installation
	if cfg.Bin != "" {
		var err error
		if programs, err = findInstallation(cfg.Bin); err != nil {
			return nil, err
		}
		kind = "real Mesos"
	}
	if err := claimDir(cfg.Dir, kind); err != nil {
		return nil, err
	}
	agents, err := prepareAgents(cfg.Dir, cfg.Agents)
	if err != nil {
		return nil, err
	}
	if cfg.Bin != "" {
		return startReal(ctx, cfg, programs, agents)
	}
	return localmesos.Start(localmesos.Config{
		Dir: cfg.Dir, Port: cfg.Port, Agents: agents, NoExec: cfg.NoExec, Credentials: cfg.Credentials, Log: cfg.Log,
	})
}

// claimDir keeps the two kinds apart. Neither reads the other's checkpoints,
// so every reservation would seem to have vanished.
func claimDir(dir, kind string) error {
	file := filepath.Join(dir, "mesos.kind")
	content, err := os.ReadFile(file)
	owner := strings.TrimSpace(string(content))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case owner == "":
		return os.WriteFile(file, []byte(kind+"\n"), 0o644)
	case owner != kind:
		return fmt.Errorf("%s was made by %s, and %s cannot read its reservations: use another directory", dir, owner, kind)
	}
	return nil
}
