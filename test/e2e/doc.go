// Package e2e tests the built berth binary with real etcd and real processes.
// Mesos is the stand-in or, with BERTH_MESOS_BIN set, the real one.
package e2e
