"""The objective of the sample experiment."""


def brightness(image):
    return image.double().mean()
