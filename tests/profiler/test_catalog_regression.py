from tests.profiler.support import bench
from tests.support.servers import serve_asgi


def test_a_fatter_result_fails_compare_and_a_rerun_passes(tmp_path):
    def measure(module, *names):
        with serve_asgi(f"{module}:app", env={"CATALOG_DB": str(tmp_path / "shop.db")}) as url:
            for name in names:
                assert bench("profile", url, "--runs", 2, "--out", tmp_path / name).stderr == ""

    def compare(name):
        reports = (tmp_path / folder / "report.json" for folder in ("base", name))
        return bench("compare", *reports, "--min-ms", 60_000)

    measure("demos.catalog.app", "base", "rerun")
    measure("tests.profiler.fat_catalog", "fat")
    assert compare("rerun").returncode == 0
    fat = compare("fat")
    assert fat.returncode == 1
    assert any("get_product" in line and "WORSE" in line for line in fat.stdout.splitlines())
