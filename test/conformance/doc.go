// Package conformance holds the stand-in to the behaviour of Apache Mesos.
//
// Every test runs on the stand-in or, when BERTH_MESOS_BIN names a folder with
// mesos-master and mesos-agent, on real Mesos, and expects the same of both.
// The tests speak HTTP themselves, and use neither berth's client nor anyone's
// resource arithmetic.
//
// Task updates are written STATE/REASON/source, with "+" if they must be
// acknowledged, as in "RUNNING/AGENT_REREGISTERED/master" or "FINISHED/-/executor+".
package conformance
