"""The figures that the two papers report, under our names of bundles, sets and metrics."""

# In the order of the papers' tables.
BUNDLES = (
    *("fcn", "segnet", "unet", "attention_unet", "lf_seg", "vae_unet", "unet_fvae", "fvae_tta"),
    *("resunet", "resunetpp"),
)
ABLATION = ("unet", "unet_fvae", "fvae_tta")
PROPOSED = "fvae_tta"

# Cao and Zhao 2021, tables 1 to 3. Times are for a GTX 2080 Ti.
TEST_KEYS = ("accuracy", "recall", "specificity", "precision", "dice", "jaccard", "milliseconds")
TEST = {
    "nih100": {
        "fcn": (0.9598, 0.8296, 0.9838, 0.9306, 0.8721, 0.8344, 25.11),
        "segnet": (0.9676, 0.8897, 0.9906, 0.9640, 0.9214, 0.8545, 25.88),
        "unet": (0.9673, 0.9062, 0.9861, 0.9479, 0.9244, 0.8618, 33.01),
        "attention_unet": (0.9698, 0.9035, 0.9882, 0.9557, 0.9260, 0.8624, 42.45),
        "lf_seg": (0.9676, 0.9047, 0.9846, 0.9411, 0.9201, 0.8605, 29.68),
        "vae_unet": (0.9684, 0.9060, 0.9861, 0.9460, 0.9226, 0.8615, 37.14),
        "unet_fvae": (0.9701, 0.9135, 0.9885, 0.9567, 0.9334, 0.8777, 39.27),
        "fvae_tta": (0.9731, 0.9178, 0.9886, 0.9573, 0.9358, 0.8817, 44.36),
    },
    "jsrt": {
        "fcn": (0.9609, 0.9121, 0.9824, 0.9513, 0.9274, 0.8727, 25.21),
        "segnet": (0.9692, 0.9208, 0.9897, 0.9378, 0.9292, 0.8754, 25.73),
        "unet": (0.9658, 0.9325, 0.9802, 0.9534, 0.9397, 0.8915, 33.05),
        "attention_unet": (0.9734, 0.9388, 0.9867, 0.9732, 0.9545, 0.9149, 42.34),
        "lf_seg": (0.9701, 0.9321, 0.9871, 0.9689, 0.9489, 0.9046, 29.71),
        "vae_unet": (0.9721, 0.9488, 0.9851, 0.9651, 0.9561, 0.9172, 37.13),
        "unet_fvae": (0.9750, 0.9497, 0.9861, 0.9673, 0.9578, 0.9176, 39.25),
        "fvae_tta": (0.9781, 0.9504, 0.9884, 0.9693, 0.9588, 0.9201, 44.38),
    },
}

# "Deep Neural Network for Lung Image Segmentation on Chest X-ray", tables 1 to 5. The rows of its
# table 4, on FCN, are labelled SegNet there. "recall" is its column Sensitivity.
TRAINING_KEYS = ("loss", "dice", "specificity", "mean_iou", "recall", "precision")
TRAINING = {
    "train": {
        "unet": (0.3216, 0.6785, 0.9822, 0.3739, 0.9779, 0.9512),
        "resunet": (0.2159, 0.7842, 0.9871, 0.3739, 0.9719, 0.9642),
        "segnet": (0.3265, 0.6734, 0.9788, 0.3739, 0.9748, 0.9418),
        "fcn": (0.4606, 0.5393, 0.4826, 0.3739, 0.4865, 0.9060),
        "resunetpp": (0.0374, 0.9626, 0.9897, 0.9427, 0.9565, 0.9706),
    },
    "val": {
        "unet": (0.3232, 0.6775, 0.9797, 0.3735, 0.9719, 0.9439),
        "resunet": (0.2115, 0.7892, 0.9892, 0.3735, 0.9575, 0.9693),
        "segnet": (0.3333, 0.6674, 0.9749, 0.3735, 0.9590, 0.9298),
        "fcn": (0.7308, 0.2694, 0.9982, 0.3735, 0.0023, 0.3406),
        "resunetpp": (0.0412, 0.9595, 0.9881, 0.9371, 0.9545, 0.9656),
    },
}
