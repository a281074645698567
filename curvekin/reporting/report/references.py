"""Shared bibliography of the methods paragraph. Square brackets mark editorial additions.

A work that only one clustering method cites is in that method's registry entry.
"""

REFERENCES = {
    "gao_yi": (
        "Gao M, Yi D, Peng J, Hu J, Yang Y. 数据缺失情况下函数型数据聚类方法及应用 [Clustering "
        "functional data with missing values, and its application]."
    ),
    "gao_li": (
        "Gao H, Li W, Ma W. Restoration method of sparse functional data based on missforest model "
        "(基于缺失森林模型的稀疏函数型数据修复方法). 2024; (5): 481–487. ISSN 1673-5072."
    ),
    "yao": (
        "Yao F, Müller HG, Wang JL. Functional data analysis for sparse longitudinal data. Journal "
        "of the American Statistical Association 2005; 100(470): 577–590."
    ),
    "sakoe": (
        "Sakoe H, Chiba S. Dynamic programming algorithm optimization for spoken word recognition. "
        "IEEE Transactions on Acoustics, Speech, and Signal Processing 1978; 26(1): 43–49."
    ),
    "ward": (
        "Ward JH. Hierarchical grouping to optimize an objective function. Journal of the American "
        "Statistical Association 1963; 58(301): 236–244."
    ),
    "silhouette": (
        "Rousseeuw PJ. Silhouettes: a graphical aid to the interpretation and validation of "
        "cluster analysis. Journal of Computational and Applied Mathematics 1987; 20: 53–65."
    ),
    "missforest": (
        "Stekhoven DJ, Bühlmann P. MissForest: non-parametric missing value imputation for "
        "mixed-type data. Bioinformatics 2012; 28(1): 112–118."
    ),
    "dip": (
        "Hartigan JA, Hartigan PM. The dip test of unimodality. Annals of Statistics 1985; 13(1): "
        "70–84."
    ),
    "hennig": (
        "Hennig C. Cluster-wise assessment of cluster stability. Computational Statistics & Data "
        "Analysis 2007; 52(1): 258–271."
    ),
    "fdr": (
        "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and powerful "
        "approach to multiple testing. Journal of the Royal Statistical Society B 1995; 57(1): "
        "289–300."
    ),
    "beaver": (
        "Beaver WL, Wasserman K, Whipp BJ. A new method for detecting anaerobic threshold by gas "
        "exchange. Journal of Applied Physiology 1986; 60(6): 2020–2027."
    ),
}
