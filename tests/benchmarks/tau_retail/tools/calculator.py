"""The arithmetic tool."""


def calculate(expression):
    if any(character not in "0123456789+-*/(). " for character in expression):
        raise ValueError("invalid characters in expression")
    try:
        return round(float(eval(expression.strip())), 2)
    except Exception as error:
        # Any other exception would be a fault and fail the case. In tau-bench the conversation goes on.
        raise ValueError(str(error)) from None
