"""The explorer's page as a response."""

from starlette.responses import HTMLResponse

from x2vec.explorer.page import served_page


def explorer_page(status: int = 200) -> HTMLResponse:
    # The rest of the policy is in the page, where an exported file has it too.
    headers = {"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-cache"}
    return HTMLResponse(
        served_page(), status, headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {})
    )
