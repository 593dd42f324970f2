"""Five thresholds of an image on the device."""

import cv2
import numpy as np

image = cv2.UMat((np.arange(256 * 256) % 251).astype(np.uint8).reshape(256, 256))
for level in range(5):
    _, result = cv2.threshold(image, 100 + level, 255, cv2.THRESH_BINARY)
print(cv2.ocl.useOpenCL(), int(result.get().sum()))
