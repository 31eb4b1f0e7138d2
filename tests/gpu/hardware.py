"""`make test-gpu`: checks the GPU profiler on a real GPU. It needs no pytest."""

import sys
import tempfile
import unittest
from pathlib import Path

from gpu_machine import EXAMPLES, TRAIN, Machine

FOLDER = tempfile.TemporaryDirectory()
gpu = Machine(Path(FOLDER.name))
ONE_KERNEL = "import torch; x = torch.ones(9, device='cuda'); torch.cuda.synchronize(); "


class Tracing(unittest.TestCase):
    def test_every_launch_is_beneath_its_caller(self):
        gpu.record(gpu.example("tiny", 50000))
        self.assertEqual(gpu.total("gpu_launches", "_start;%;main;%;increment"), 50001)
        self.assertIn("launch_bound", gpu.findings())

    def test_kernels_follow_their_launches_and_have_attributes(self):
        gpu.record(gpu.example("waiting", 200))
        [delay] = gpu.rows("SELECT min(to_ns - from_ns) AS ns FROM flows")
        self.assertTrue(0 < delay["ns"] < 100_000, delay)
        [kernel] = gpu.rows(
            "SELECT attributes->>'gridX' AS grid, attributes->>'theoreticalOccupancy' AS occupancy "
            "FROM slices WHERE kind = 'gpu_kernel' LIMIT 1"
        )
        self.assertEqual(kernel, {"grid": 1024, "occupancy": 1})
        self.assertIn("gpu_synchronization", gpu.findings())

    def test_copies_and_sets(self):
        gpu.record(gpu.example("pageable", 50))
        self.assertEqual(gpu.total("gpu_transfers", "%main;%HtoD (Pageable -> Device)"), 51)
        self.assertEqual(gpu.total("gpu_transfers", "%main;%;Memset (Device)"), 51)
        self.assertIn("pageable_copies", gpu.findings())

    def test_graphs(self):
        gpu.record(gpu.example("graph", 99))
        self.assertEqual(gpu.total("gpu_launches", "%main;%cuGraphLaunch;increment"), 300)

    def test_threads_and_streams(self):
        gpu.record(gpu.example("threads", 24))
        self.assertEqual(gpu.total("gpu_launches"), 100)
        self.assertEqual(gpu.total("gpu_launches", "[incomplete]%"), 0)

    def test_too_few_blocks(self):
        gpu.record(gpu.example("few_blocks", 100))
        self.assertIn("iterate", gpu.findings()["too_few_blocks"]["summary"])

    def test_idle_time_and_labels(self):
        gpu.record(gpu.example("starved", 200))
        self.assertIn("prepare_batch", gpu.findings()["gpu_idle"]["summary"])
        self.assertEqual(gpu.total("gpu_launches", "%;step;%"), 201)

    def test_thrust(self):
        gpu.record([gpu.build(EXAMPLES / "templates.cu", "--extended-lambda")])
        self.assertEqual(gpu.total("gpu_launches", "%main;%<square>"), 1)
        self.assertEqual(gpu.total("gpu_launches", "%main;%<shift::lambda#1>"), 1)

    def test_sampling(self):
        for mode in ("continuous", "serialized"):
            with self.subTest(mode):
                gpu.record(gpu.example("strided", 300), "--pc-sampling-mode", mode)
                self.assertNotIn("cannot be sampled", gpu.messages)
                total = gpu.total("gpu_samples")
                self.assertGreater(gpu.total("gpu_samples", "%main;%;gather;%"), 0.99 * total)
                stall = gpu.findings()["gpu_stall"]
                self.assertIn("long_scoreboard", stall["summary"])
                self.assertTrue(stall["file"].endswith("bottlenecks.cu"))


class PyTorch(unittest.TestCase):
    def check_training(self, command):
        gpu.record([*command, "--steps", 10])
        self.assertGreater(gpu.total("gpu_launches", "%step;%"), 100)
        incomplete = gpu.total("gpu_launches", "[incomplete]%")
        self.assertLessEqual(incomplete, 0.001 * gpu.total("gpu_launches"))

    def test_python_frames(self):
        self.check_training(TRAIN)

    def test_compile(self):
        self.check_training([*TRAIN, "--compile"])
        self.assertGreater(gpu.total("gpu_launches", "%;triton%"), 0)

    def test_torchrun(self):
        launcher = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
        self.check_training([sys.executable, *launcher, TRAIN[1]])
        streams = gpu.rows("SELECT DISTINCT pid FROM threads WHERE kind = 'gpu_stream'")
        self.assertEqual(len(streams), 2)

    def test_the_program_survives_its_own_profiler(self):
        self.assertIn("round_ns", gpu.record([*TRAIN, "--steps", 2, "--torch-profiler"]))
        self.assertGreater(gpu.total("cpu_time"), 0)

    def test_forked_workers(self):
        loader = "list(torch.utils.data.DataLoader(range(8), num_workers=2)); x += 1; x.cpu()"
        gpu.record([sys.executable, "-c", ONE_KERNEL + loader])
        self.assertEqual(gpu.total("gpu_launches"), 2)

    def test_a_killed_job(self):
        death = "import os, time; time.sleep(1); os.kill(os.getpid(), 9)"
        with self.assertRaises(RuntimeError):
            gpu.record([sys.executable, "-c", ONE_KERNEL + death])
        self.assertEqual(gpu.total("gpu_launches"), 1)


if __name__ == "__main__":
    with FOLDER:
        unittest.main(verbosity=2)
