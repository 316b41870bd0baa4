// Package model is a deterministic model of a Mesos master and its agents.
//
// It does no I/O, starts no goroutine and reads no clock. Every method that
// changes a party takes the time, random IDs come from a seed, and whatever
// the party wants done comes out of its Effects method as data. The same
// inputs therefore give the same effects, in a server or in a simulator.
//
// [Master] and [Agent] share no state. They talk through [ToAgent] and
// [ToMaster] effects, which the driver hands to the other side's Receive, or
// drops or holds to cause a fault. As in Mesos, the master applies an
// operation at once and sends it once; only the agent stores it, and what the
// agent reports when it registers replaces the master's belief. [Cluster] is
// the driver with a perfect network.
//
// Inputs and effects share memory with the model: treat both as read-only.
package model
