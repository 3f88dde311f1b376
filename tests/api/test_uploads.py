from concurrent.futures import ThreadPoolExecutor

from ennui import limits


def upload(service, content, **options):
    return service.http.post("/items/import", content=content, params=options, timeout=120)


def test_an_upload_takes_the_commands_options_and_gives_its_report(service):
    options = {"filename": "shop.csv", "tag": ["en", "sale"], "url": "/p/{Handle}", "remove_missing": True}
    service.http.put("/items", json=[{"id": "old", "source": "shop.csv"}, {"id": "other", "source": "feed"}])
    report = upload(service, "Handle,Status,Expires\nhat,,\ncap,draft,\nwig,,01/02/2030\n", **options).json()
    assert (report["added"], report["removed"], report["skipped"]) == (1, 1, {"draft": 1})
    assert [bad["line"] for bad in report["bad_rows"]] == [4]
    items = {item["id"]: item for item in service.http.get("/items").json()["items"]}
    assert items.keys() == {"hat", "other"}
    assert (items["hat"]["tags"], items["hat"]["data"]) == (["en", "sale"], {"url": "/p/hat"})


def test_a_dry_run_and_an_unreadable_file_change_nothing(service):
    assert upload(service, "id\n1\n", dry_run=True).json()["items"] == 1
    refusal = upload(service, "title,colour\nHat,red\n")
    assert (refusal.status_code, "--id" in refusal.json()["detail"]) == (422, True)
    assert service.http.get("/items").json()["total"] == 0


def test_an_upload_over_the_limit_is_refused_by_name(service):
    megabytes = (bytes(2**20) for _ in range(limits.IMPORT_BYTES // 2**20 + 1))
    refusal = upload(service, megabytes)
    assert (refusal.status_code, f"{limits.IMPORT_BYTES:,}" in refusal.json()["detail"]) == (413, True)


def test_recommend_keeps_answering_during_an_upload(service):
    service.http.put("/items", json=[{"id": "first"}])
    with ThreadPoolExecutor(1) as pool:
        uploading, answers = pool.submit(upload, service, "\n".join(["id", *map(str, range(5000))])), []
        while not uploading.done():
            answers.append(service.http.get("/recommend").json())
    assert uploading.result().json()["added"] == 5000
    assert len(answers) > 10
    assert all(answer["items"] for answer in answers)
